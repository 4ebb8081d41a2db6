daemon_needs = [session]
daemon_library = static_library('daemon', dependencies: daemon_needs, sources: [
  'agents/agents.c', 'agents/link.c', 'agents/port.c',
  'admission.c', 'calls.c', 'client/child.c', 'client/client.c', 'connection.c', 'listener.c',
  'process.c', 'policy.c', 'programs.c', 'protocol/frame.c', 'protocol/messages.c',
  'protocol/run_directory.c', 'protocol/socket.c', 'requests.c', 'server.c', 'shutdown.c',
  'subscriptions.c', 'triggers.c',
])
daemon = declare_dependency(link_with: daemon_library, dependencies: daemon_needs)
