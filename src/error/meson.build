errors = declare_dependency(
  link_with: static_library('error', 'error.c', dependencies: text),
  dependencies: text,
)
