executable(
  'sillage-clickhouse',
  'loader.c',
  'main.c',
  'row.c',
  'server.c',
  dependencies: [dependency('libcurl', version: '>= 7.62'), printing],
  install: true,
  install_dir: private_dir,
)
