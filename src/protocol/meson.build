protocol = declare_dependency(
  link_with: static_library('protocol', 'frame.c', 'messages.c', 'run_directory.c', 'socket.c', dependencies: trigger),
  dependencies: trigger,
)
