# What also runs in the traced program, and so uses libc alone.
shared_needs = [headers]
shared = declare_dependency(
  link_with: static_library(
    'shared',
    'catalog.c', 'clearance.c', 'context/counter.c', 'context/runtime.c', 'description.c',
    'filter/link.c', 'filter/run.c', 'home.c', 'recording.c', 'registry.c', 'ring/append.c',
    'ring/clock.c', 'ring/feed.c', 'ring/lane.c', 'ring/life.c', 'ring/read.c', 'ring/wait.c',
    'ring/write.c', 'seccomp.c', 'segment.c', 'time_namespace.c', 'watchers.c',
    dependencies: shared_needs,
  ),
  dependencies: shared_needs,
)

shared_for_tools_needs = [base, shared]
shared_for_tools = declare_dependency(
  link_with: static_library(
    'shared_for_tools',
    'context/context.c', 'filter/compile.c', 'filter/evaluate.c', 'filter/parse.c',
    'filter/token.c', 'unflatten.c',
    dependencies: shared_for_tools_needs,
  ),
  dependencies: shared_for_tools_needs,
)
