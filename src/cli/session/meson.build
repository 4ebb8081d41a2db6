session_commands = declare_dependency(
  sources: files(
    'channel.c',
    'context.c',
    'crash.c',
    'create.c',
    'daemon.c',
    'describe.c',
    'doctor.c',
    'event.c',
    'lifecycle.c',
    'list.c',
    'load.c',
    'local_relay.c',
    'rotation.c',
    'save.c',
    'session.c',
    'show.c',
    'snapshot.c',
    'track.c',
    'version.c',
  ),
  dependencies: [client, daemon, relay_loader, saved],
)

foreach name : ['lttng', 'lttng-crash', 'lttng-sessiond']
  install_symlink(name, pointing_to: '../../../../bin/sillage', install_dir: compat_dir / 'bin')
endforeach
