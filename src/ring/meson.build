ring = declare_dependency(
  link_with: static_library(
    'ring',
    'append.c',
    'clock.c',
    'feed.c',
    'life.c',
    'read.c',
    'write.c',
    include_directories: includes,
  ),
  include_directories: includes,
)
