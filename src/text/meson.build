text = declare_dependency(
  link_with: static_library(
    'text',
    'escape.c',
    'first_line.c',
    'nearest.c',
    'units.c',
    dependencies: memory,
  ),
  dependencies: memory,
)
