json_c = dependency('json-c')

config = declare_dependency(
  link_with: static_library(
    'config',
    'check.c',
    'config.c',
    'edit.c',
    'level.c',
    'probe_location.c',
    'url.c',
    'config_shape.c',
    'shape.c',
    dependencies: [errors, json_c],
  ),
  dependencies: [errors, json_c],
)
