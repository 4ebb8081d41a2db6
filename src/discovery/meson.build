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
