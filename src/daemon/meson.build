daemon_needs = [context, control, engine, filter, protocol]

daemon = declare_dependency(
  link_with: static_library(
    'daemon',
    'admission.c',
    'calls.c',
    'connection.c',
    'listener.c',
    'programs.c',
    'requests.c',
    'server.c',
    'shutdown.c',
    'triggers.c',
    dependencies: daemon_needs,
  ),
  dependencies: daemon_needs,
)
