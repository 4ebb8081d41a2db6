json_c = dependency('json-c')

config = declare_dependency(
  link_with: static_library(
    'config',
    'check.c',
    'config.c',
    'config_shape.c',
    'shape.c',
    dependencies: [errors, json_c],
  ),
  dependencies: [errors, json_c],
)
