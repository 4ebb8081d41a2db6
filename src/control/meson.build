control = declare_dependency(
  link_with: static_library('control', 'home.c', include_directories: includes),
  include_directories: includes,
)
