openssl = dependency('openssl', version: '>= 3.0')

relay_link = static_library(
  'relay_link',
  'link.c',
  'protocol.c',
  dependencies: [errors, openssl],
)

# The daemon's end.
relay_call = declare_dependency(
  link_with: static_library(
    'relay_call',
    'call.c',
    'spool.c',
    link_with: relay_link,
    dependencies: [net, openssl, store],
  ),
  dependencies: [net, openssl, store],
)
shared_module(
  'relay-sender',
  'sender.c',
  'uplink.c',
  name_prefix: '',
  dependencies: [relay_call, threads],
  install: true,
  install_dir: private_dir,
)
relay_loader = declare_dependency(
  link_with: static_library('relay_loader', 'loader.c', dependencies: errors),
)

# The relay's end, without its sockets.
relay_intake = declare_dependency(
  link_with: static_library(
    'relay_intake',
    'archive.c',
    'intake.c',
    'quota.c',
    link_with: relay_link,
    dependencies: [live, store],
  ),
  dependencies: [live, store],
)

relay_server = declare_dependency(
  link_with: static_library(
    'relay_server',
    'peer.c',
    'server.c',
    dependencies: [openssl, relay_intake],
  ),
  dependencies: [openssl, relay_intake],
)
