text = declare_dependency(
  link_with: static_library(
    'text',
    'escape.c',
    'first_line.c',
    'nearest.c',
    'shorten.c',
    'units.c',
    dependencies: memory,
  ),
  dependencies: memory,
)
