base_needs = [headers, threads, dependency('json-c')]
base_library = static_library('base', dependencies: base_needs, sources: [
  'alloc.c', 'buffer.c', 'element.c', 'element_render.c', 'error.c', 'escape.c', 'first_line.c',
  'list.c', 'map.c', 'nearest.c', 'prefix.c', 'shorten.c', 'units.c', 'url.c',
])
base = declare_dependency(link_with: base_library, dependencies: base_needs)
