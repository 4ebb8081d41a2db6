executable(
  'sillage',
  'arguments.c',
  'commands.c',
  'env.c',
  'help.c',
  'main.c',
  'prefix.c',
  dependencies: [
    errors,
  ],
  install: true,
)
