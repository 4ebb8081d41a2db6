subdir('page')

views_needs = [analysis]
views_library = static_library('views', dependencies: views_needs, sources: [
  'folded.c', 'heap_tables.c',
  'json.c', 'lock_tables.c', 'perfetto.c', 'tables.c', 'terminal.c',
  'text/append.c', 'text/call_tree.c',
  'text/csv.c', 'text/json.c', 'text/pretty.c', 'text/pretty_value.c',
  'instance_tables.c', 'splits.c', 'text/brief.c', 'text/printer.c', 'text/stack_lines.c',
  'comparison/comparison.c', 'comparison/flame_graph.c', 'comparison/regressions.c',
  'comparison/writers.c', 'explanation.c', 'path_words.c',
  'sample_tables.c', 'text/flame_lines.c',
  'rows/call_rows.c', 'rows/event_rows.c', 'rows/export.c', 'rows/fields.c', 'rows/observed_rows.c',
  'rows/result.c', 'rows/scan.c', 'rows/table.c', 'text/call_fields.c', 'text/name_finder.c',
  page_sources,
])
views = declare_dependency(link_with: views_library, dependencies: views_needs)

# These need libraries that `sillage` itself does not load.
subdir('export')
subdir('sql')

executable(
  'sillage-clickhouse',
  'clickhouse/loader.c', 'clickhouse/main.c', 'clickhouse/row.c', 'clickhouse/server.c',
  dependencies: [dependency('libcurl', version: '>= 7.62'), views],
  install: true,
  install_dir: private_dir,
)
