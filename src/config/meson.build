config_needs = [base]
config_library = static_library('config', dependencies: config_needs, sources: [
  'check.c', 'config.c', 'config_shape.c', 'destination.c', 'domain.c', 'edit.c', 'level.c',
  'logging.c', 'map_config.c', 'probe_location.c', 'shape.c',
])
config = declare_dependency(link_with: config_library, dependencies: config_needs)
