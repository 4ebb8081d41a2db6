net = declare_dependency(
  link_with: static_library('net', 'url.c', dependencies: errors),
  dependencies: errors,
)
