ring = declare_dependency(
  link_with: static_library(
    'ring',
    'append.c',
    'clock.c',
    'feed.c',
    'lane.c',
    'life.c',
    'read.c',
    'wait.c',
    'write.c',
    include_directories: includes,
  ),
  include_directories: includes,
)
