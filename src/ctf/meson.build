ctf_needs = [base, dependency('libzstd', version: '>= 1.4')]
ctf_library = static_library('ctf', dependencies: ctf_needs, sources: [
  'dialect.c', 'reader/catalog.c', 'reader/compile.c', 'reader/copies.c', 'reader/cursor.c',
  'reader/decode.c', 'reader/folder.c', 'reader/lookup.c', 'reader/markers.c', 'reader/plan.c',
  'reader/reader.c', 'reader/zero_fill.c', 'tsdl/lexer.c', 'tsdl/metadata.c', 'tsdl/parser.c',
  'json/fragments.c', 'json/properties.c', 'json/types.c', 'json/writer.c', 'reader/decode_rare.c',
  'reader/locate.c', 'reader/narrow.c', 'reader/raw_run.c', 'tsdl/types.c',
  'compressed/compressor.c', 'compressed/expander.c', 'compressed/file_conversion.c',
  'compressed/join.c', 'compressed/layout.c', 'compressed/piece.c', 'compressed/plain_view.c',
  'compressed/split.c', 'compressed/notice.c',
])
ctf = declare_dependency(link_with: ctf_library, dependencies: ctf_needs)
