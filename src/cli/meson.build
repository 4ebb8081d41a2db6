executable(
  'sillage',
  'arguments.c',
  'commands.c',
  'env.c',
  'help.c',
  'locate.c',
  'main.c',
  'prefix.c',
  dependencies: [
    control,
    errors,
  ],
  install: true,
)
