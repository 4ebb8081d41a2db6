recorder_library = static_library('recorder', dependencies: [attach, choice], sources: [
  'child.c', 'container_roots.c', 'patch_answers.c', 'patch_server.c', 'plan_cache.c',
  'floods.c', 'late_entries.c',
  'folder.c', 'preloads.c', 'recorder.c', 'running.c', 'saves.c', 'settings.c', 'slow_finish.c',
  'standby.c', 'thread_notes.c', 'trace_files.c',
])
recorder = declare_dependency(link_with: recorder_library, dependencies: [attach, choice])
