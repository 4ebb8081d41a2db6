# How a tracer finds programs, and gets past their namespaces and seccomp filters.
discovery = declare_dependency(
  link_with: static_library(
    'discovery',
    'arrivals.c',
    'filters.c',
    'procfs.c',
    'segment_table.c',
    'side_process.c',
    'survey.c',
    dependencies: [control, ring, errors],
  ),
  dependencies: [control, ring, errors],
)

# It is loaded into programs that have no sanitizer.
shared_module(
  'filter-watch',
  'filter_watch.c',
  '../control/recording.c',
  '../control/seccomp.c',
  include_directories: includes,
  dependencies: dependency('dl'),
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: private_dir,
)
