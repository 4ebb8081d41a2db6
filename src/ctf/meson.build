ctf_needs = [base]
ctf = declare_dependency(
  link_with: static_library(
    'ctf',
    'metadata.c', 'reader/catalog.c', 'reader/compile.c', 'reader/copies.c', 'reader/cursor.c',
    'reader/decode.c', 'reader/folder.c', 'reader/lookup.c', 'reader/markers.c', 'reader/plan.c',
    'reader/reader.c', 'reader/span_class.c', 'reader/tsdl.c', 'reader/tsdl_lexer.c',
    'reader/tsdl_types.c', 'reader/zero_fill.c',
    dependencies: ctf_needs,
  ),
  dependencies: ctf_needs,
)
