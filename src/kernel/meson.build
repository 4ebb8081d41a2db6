kernel_needs = [
  config,
  errors,
  filter,
  threads,
  dependency('dl'),
  dependency('libelf').partial_dependency(compile_args: true, includes: true),
  dependency('libtraceevent'),
]

kernel = declare_dependency(
  link_with: static_library(
    'kernel',
    'condition.c',
    'contexts.c',
    'elf_sites.c',
    'instance.c',
    'layout.c',
    'names.c',
    'offer.c',
    'probes.c',
    'pump.c',
    'recipe.c',
    'selection.c',
    'source.c',
    'statedump.c',
    'tasks.c',
    'tracefs.c',
    'tracking.c',
    'transcoder.c',
    dependencies: kernel_needs,
  ),
  dependencies: kernel_needs,
)
