base_needs = [headers, threads, dependency('json-c')]
base = declare_dependency(
  link_with: static_library(
    'base',
    'alloc.c', 'buffer.c', 'element.c', 'element_render.c', 'error.c', 'escape.c', 'first_line.c',
    'list.c', 'map.c', 'nearest.c', 'prefix.c', 'shorten.c', 'units.c', 'url.c',
    dependencies: base_needs,
  ),
  dependencies: base_needs,
)
