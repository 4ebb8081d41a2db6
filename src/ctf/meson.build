ctf_needs = [base]
ctf = declare_dependency(
  link_with: static_library(
    'ctf',
    'dialect.c', 'reader/catalog.c', 'reader/compile.c', 'reader/copies.c', 'reader/cursor.c',
    'reader/decode.c', 'reader/folder.c', 'reader/lookup.c', 'reader/markers.c', 'reader/plan.c',
    'reader/reader.c', 'reader/zero_fill.c', 'tsdl/lexer.c', 'tsdl/metadata.c', 'tsdl/parser.c',
    'tsdl/types.c',
    dependencies: ctf_needs,
  ),
  dependencies: ctf_needs,
)
