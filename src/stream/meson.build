# What `sillage` itself links. OpenSSL is slow to load, so the rest is apart.
stream_needs = [session]
stream_library = static_library('stream', dependencies: stream_needs, sources: [
  'live/client.c', 'live/source.c', 'relay/loader.c', 'relay/note.c',
])
stream = declare_dependency(link_with: stream_library, dependencies: stream_needs)

relay_needs = [session, dependency('openssl', version: '>= 3.0')]
relay_library = static_library('relay', dependencies: relay_needs, sources: [
  'live/backlog.c', 'live/broadcast.c', 'live/cursor.c', 'live/declarations.c',
  'live/subscription.c',
  'live/viewer.c', 'relay/archive.c', 'relay/client.c', 'relay/link.c', 'relay/peer.c',
  'relay/protocol.c', 'relay/quota.c', 'relay/receiver.c', 'relay/server.c', 'relay/service.c',
  'relay/spool.c',
])
relay = declare_dependency(link_with: relay_library, dependencies: relay_needs)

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
