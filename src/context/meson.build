context_runtime = declare_dependency(
  link_with: static_library(
    'context_runtime',
    'counter.c',
    'runtime.c',
    include_directories: includes,
  ),
  include_directories: includes,
)
context = declare_dependency(
  link_with: static_library('context', 'context.c', dependencies: [context_runtime, errors]),
  dependencies: [context_runtime, errors],
)
