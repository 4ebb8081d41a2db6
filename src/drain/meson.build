drain_needs = [ring, control_for_owners, ctf, store]
drain = declare_dependency(
  link_with: static_library(
    'drain',
    'drain.c',
    'snapshot.c',
    'stream.c',
    'trace.c',
    dependencies: drain_needs,
  ),
  dependencies: drain_needs,
)
