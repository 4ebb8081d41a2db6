page = custom_target(
  input: [
    'page/index.html',
    'page/style.css',
    'page/elements.js',
    'page/timeline.js',
    'page/flame.js',
    'page/tables.js',
    'page/main.js',
  ],
  output: 'page.inc',
  command: [find_program('page/embed.sh'), '@INPUT@'],
  capture: true,
)

report_sources = files(
  'activity.c',
  'analysis.c',
  'calls.c',
  'caveats.c',
  'deadlocks.c',
  'folded.c',
  'heap.c',
  'histogram.c',
  'horizon.c',
  'json.c',
  'lock_tables.c',
  'locks.c',
  'meaning.c',
  'page.c',
  'perfetto.c',
  'plots.c',
  'runs.c',
  'samples.c',
  'save_cause.c',
  'scheduling.c',
  'spans.c',
  'tables.c',
  'terminal.c',
  'threads.c',
  'timeline.c',
  'tree.c',
  'unfinished.c',
)

report = declare_dependency(
  link_with: static_library('report', report_sources, page, dependencies: [printing, symbols]),
  dependencies: [printing, symbols],
)
