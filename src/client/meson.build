client = declare_dependency(
  link_with: static_library('client', 'child.c', 'client.c', dependencies: [control, protocol]),
  dependencies: [control, protocol],
)
