# What `sillage` itself links. OpenSSL is slow to load, so the rest is apart.
stream_needs = [session]
stream = declare_dependency(
  link_with: static_library(
    'stream',
    'live/client.c', 'live/source.c', 'relay/loader.c',
    dependencies: stream_needs,
  ),
  dependencies: stream_needs,
)

relay_needs = [session, dependency('openssl', version: '>= 3.0')]
relay = declare_dependency(
  link_with: static_library(
    'relay',
    'live/broadcast.c', 'live/cursor.c', 'live/declarations.c', 'live/subscription.c',
    'live/viewer.c', 'relay/archive.c', 'relay/client.c', 'relay/link.c', 'relay/peer.c',
    'relay/protocol.c', 'relay/quota.c', 'relay/receiver.c', 'relay/server.c', 'relay/service.c',
    'relay/spool.c',
    dependencies: relay_needs,
  ),
  dependencies: relay_needs,
)

# The daemon's end.
shared_module(
  'relay-sender',
  'relay/sender.c',
  'relay/uploader.c',
  name_prefix: '',
  dependencies: relay,
  install: true,
  install_dir: private_dir,
)
