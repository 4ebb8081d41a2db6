config_needs = [base]
config = declare_dependency(
  link_with: static_library(
    'config',
    'check.c', 'config.c', 'config_shape.c', 'destination.c', 'domain.c', 'edit.c', 'level.c',
    'probe_location.c', 'shape.c',
    dependencies: config_needs,
  ),
  dependencies: config_needs,
)
