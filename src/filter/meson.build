filter_runtime = declare_dependency(
  link_with: static_library('filter_runtime', 'link.c', 'run.c', dependencies: context_runtime),
  dependencies: context_runtime,
)
filter = declare_dependency(
  link_with: static_library(
    'filter',
    'compile.c',
    'evaluate.c',
    'parse.c',
    'token.c',
    dependencies: [errors, filter_runtime],
  ),
  dependencies: [errors, filter_runtime],
)
