spans = declare_dependency(
  link_with: static_library('spans', 'pairing.c', dependencies: memory),
  dependencies: memory,
)
