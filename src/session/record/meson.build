recorder = declare_dependency(
  link_with: static_library(
    'recorder',
    'child.c', 'container_roots.c',
    'folder.c', 'preloads.c', 'recorder.c', 'saves.c', 'settings.c', 'slow_finish.c',
    'standby.c', 'thread_notes.c', 'trace_files.c',
    dependencies: session,
  ),
  dependencies: session,
)
