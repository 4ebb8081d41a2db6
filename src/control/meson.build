# What programs and owners share.
control = declare_dependency(
  link_with: static_library(
    'control',
    'catalog.c',
    'clearance.c',
    'description.c',
    'home.c',
    'hub.c',
    'recording.c',
    'seccomp.c',
    'segment.c',
    'time_namespace.c',
    'watchers.c',
    include_directories: includes,
  ),
  include_directories: includes,
)

control_for_owners = declare_dependency(
  link_with: static_library('unflatten', 'unflatten.c', dependencies: [control, memory]),
  dependencies: [control, memory],
)
