document = declare_dependency(
  link_with: static_library('document', 'element.c', 'render.c', dependencies: [json_c, memory]),
  dependencies: [json_c, memory],
)
