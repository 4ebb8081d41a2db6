print_sources = files('append.c', 'csv.c', 'json.c', 'press.c', 'pretty.c', 'pretty_value.c')

printing = declare_dependency(
  link_with: static_library('print', print_sources, dependencies: reader),
  dependencies: [reader, threads],
)
