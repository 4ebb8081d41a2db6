# What also runs in the traced program, and so uses libc alone.
shared_needs = [headers]
shared_library = static_library('shared', dependencies: shared_needs, sources: [
  'catalog.c', 'clearance.c', 'context/counter.c', 'context/runtime.c', 'description.c',
  'filter/link.c', 'filter/run.c', 'filter/sieve.c', 'home.c', 'recording.c', 'registry.c', 'ring/append.c',
  'ring/clock.c', 'ring/common_lane.c',
  'ring/feed.c', 'ring/lane.c', 'ring/life.c', 'ring/plug_ins.c', 'ring/read.c', 'ring/wait.c',
  'ring/write.c', 'seccomp.c', 'segment.c', 'stack_table.c', 'time_namespace.c',
  'unwind/frame_row.c', 'unwind/step.c', 'unwind/unwind.c', 'watchers.c',
  'context/application.c', 'map_table.c',
])
shared = declare_dependency(link_with: shared_library, dependencies: shared_needs)

shared_for_tools_needs = [base, shared]
shared_for_tools_library = static_library('shared_for_tools', dependencies: shared_for_tools_needs, sources: [
  'static_program.c',
  'code_file.c', 'context/context.c', 'filter/compile.c', 'filter/evaluate.c', 'filter/parse.c',
  'filter/token.c', 'go_table.c', 'ring/pages.c', 'unflatten.c',
])
shared_for_tools = declare_dependency(link_with: shared_for_tools_library, dependencies: shared_for_tools_needs)
