symbols = declare_dependency(
  link_with: static_library('symbols', 'modules.c', 'symbols.c', 'table.c', 'task_ids.c', dependencies: reader),
  dependencies: reader,
)

executable(
  'sillage-symbols',
  'extract.c',
  dependencies: [memory, dependency('libdw'), dependency('libelf')],
  link_args: '-lstdc++', # for its demangler
  install: true,
  install_dir: private_dir,
)
