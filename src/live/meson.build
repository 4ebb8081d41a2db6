# The relay's end.
live = declare_dependency(
  link_with: static_library(
    'live',
    'broadcast.c',
    'cursor.c',
    'declarations.c',
    'viewer.c',
    'watch.c',
    dependencies: net,
  ),
  dependencies: net,
)

# A viewer's end.
live_source = declare_dependency(
  link_with: static_library('live_source', 'client.c', 'source.c', dependencies: net),
  dependencies: [net, reader],
)
