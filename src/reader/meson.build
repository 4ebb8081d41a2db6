reader_sources = files(
  'catalog.c',
  'compile.c',
  'copies.c',
  'cursor.c',
  'decode.c',
  'folder.c',
  'lookup.c',
  'markers.c',
  'plan.c',
  'reader.c',
  'span_class.c',
  'tsdl.c',
  'tsdl_lexer.c',
  'tsdl_types.c',
  'zero_fill.c',
)

reader = declare_dependency(
  link_with: static_library('reader', reader_sources, dependencies: [errors, spans]),
  dependencies: [errors, spans],
)
