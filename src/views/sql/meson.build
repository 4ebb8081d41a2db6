sql_needs = [views, threads, dependency('sqlite3', version: '>= 3.38')]
sql_library = static_library('sql', dependencies: sql_needs, sources: [
  'access.c', 'database.c', 'feed.c', 'functions.c', 'grouping.c', 'mistake.c', 'module.c',
  'ranking.c', 'spill.c', 'store.c',
])
sql = declare_dependency(link_with: sql_library, dependencies: sql_needs)
