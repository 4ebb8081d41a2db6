memory = declare_dependency(
  link_with: static_library('memory', 'alloc.c', 'buffer.c', 'map.c', include_directories: includes),
  include_directories: includes,
)
