daemon_needs = [session]
daemon = declare_dependency(
  link_with: static_library(
    'daemon',
    'admission.c', 'calls.c', 'client/child.c', 'client/client.c', 'connection.c', 'listener.c',
    'process.c', 'policy.c', 'programs.c', 'protocol/frame.c', 'protocol/messages.c',
    'protocol/run_directory.c', 'protocol/socket.c', 'requests.c', 'server.c', 'shutdown.c',
    'triggers.c',
    dependencies: daemon_needs,
  ),
  dependencies: daemon_needs,
)
