page_sources = files('events.c', 'overview.c', 'page.c', 'texts.c')
page_sources += custom_target(
  input: [
    'index.html', 'style.css',
    'script/elements.js', 'script/address.js', 'script/filter.js', 'script/source.js',
    'script/stretch.js', 'script/layout.js', 'script/paint.js', 'script/timeline.js',
    'script/selection.js', 'script/pointer.js', 'script/keys.js', 'script/tables.js',
    'script/histograms.js', 'script/flame.js', 'script/log.js', 'script/sql.js',
    'script/details.js', 'script/main.js',
  ],
  output: 'page.inc',
  command: [find_program('embed.sh'), '@INPUT@'],
  capture: true,
)
server_sources = files(
  'server/answers.c', 'server/details.c', 'server/http.c', 'server/search.c', 'server/site.c',
  'server/sql.c',
)
