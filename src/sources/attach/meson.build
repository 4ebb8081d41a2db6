# What `record --pid` loads into a running process, after the preloads.
shared_library(
  'sillage-agent',
  'agent.c',
  'slots.c',
  dependencies: [libsillage, dependency('dl')],
  link_args: '-Wl,-z,nodelete,-z,now',
  install: true,
  install_dir: private_dir,
  install_rpath: '$ORIGIN/..',
)
