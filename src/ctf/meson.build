ctf = declare_dependency(
  link_with: static_library('ctf', 'metadata.c', dependencies: memory),
  dependencies: memory,
)
