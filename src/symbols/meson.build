symbols = declare_dependency(
  link_with: static_library(
    'symbols',
    'file_holder.c',
    'modules.c',
    'symbols.c',
    'table.c',
    'task_ids.c',
    'thread_names.c',
    dependencies: reader,
  ),
  dependencies: reader,
)

executable(
  'sillage-symbols',
  'extract.c',
  dependencies: [
    memory,
    dependency('libdw'),
    dependency('libelf'),
    meson.get_compiler('c').find_library('iberty'), # for its demanglers
  ],
  install: true,
  install_dir: private_dir,
)
