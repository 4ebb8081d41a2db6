sillage = executable(
  'sillage',
  'arguments.c', 'commands.c', 'complete.c', 'env.c', 'event_choice.c', 'event_filter.c',
  'export.c', 'general.c', 'help.c', 'main.c', 'manual.c', 'moment.c', 'output.c', 'prefix.c',
  'record/child.c', 'record/folder.c', 'record/launcher.c', 'record/preloads.c', 'record/record.c',
  'record/saves.c', 'record/settings.c', 'record/slow_finish.c', 'record/standby.c',
  'record/summary.c', 'record/thread_notes.c', 'record/trace_files.c', 'relay/command.c',
  'report.c', 'selection.c', 'session/channel.c', 'session/context.c', 'session/crash.c',
  'session/create.c', 'session/daemon.c', 'session/describe.c', 'session/doctor.c',
  'session/event.c', 'session/lifecycle.c', 'session/list.c', 'session/load.c',
  'session/local_relay.c', 'session/rotation.c', 'session/save.c', 'session/session.c',
  'session/show.c', 'session/snapshot.c', 'session/track.c', 'session/version.c', 'trigger/add.c',
  'trigger/describe.c', 'trigger/list.c', 'trigger/watch.c', 'unfinished.c', 'view.c',
  dependencies: [daemon, saved, stream, views],
  install: true,
)
foreach name : ['lttng', 'lttng-crash', 'lttng-sessiond']
  install_symlink(name, pointing_to: '../../../../bin/sillage', install_dir: compat_dir / 'bin')
endforeach

# `sillage relay` executes this, so that no other command loads OpenSSL.
relay_settings = files('arguments.c', 'relay/command.c', 'relay/settings.c')
executable(
  'sillage-relay',
  'relay/main.c',
  relay_settings,
  dependencies: [relay],
  install: true,
  install_dir: private_dir,
)
install_symlink('lttng-relayd', pointing_to: '../../sillage-relay', install_dir: compat_dir / 'bin')
