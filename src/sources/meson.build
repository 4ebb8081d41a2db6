kernel_needs = [
  config,
  shared_for_tools,
  dependency('dl'),
  dependency('libelf').partial_dependency(compile_args: true, includes: true),
  dependency('libtraceevent'),
]
kernel_library = static_library('kernel', dependencies: kernel_needs, sources: [
  'kernel/condition.c', 'kernel/contexts.c', 'kernel/counters.c',
  'kernel/elf_sites.c', 'kernel/instance.c',
  'kernel/layout.c', 'kernel/names.c', 'kernel/available.c', 'kernel/paths.c', 'kernel/probes.c',
  'kernel/page_reader.c', 'kernel/copy_plan.c', 'kernel/selection.c', 'kernel/source.c',
  'kernel/statedump.c', 'kernel/tasks.c', 'kernel/tracefs.c', 'kernel/tracking.c',
  'kernel/stack_twins.c', 'kernel/user_stacks.c',
  'kernel/transcoder.c', 'sample/events.c', 'sample/images.c', 'sample/machine_code.c',
  'sample/perf.c', 'sample/processes.c', 'sample/sampler.c', 'sample/sleepers.c',
  'sample/source.c', 'sample/walk.c', 'sample/blind_walk.c', 'sample/records.c', 'source.c',
])
kernel = declare_dependency(link_with: kernel_library, dependencies: kernel_needs)

subdir('choice')
subdir('patch')
subdir('preload')
subdir('attach')
