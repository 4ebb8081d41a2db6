subdir('session')

trace_locator = files('locate.c')

sillage = executable(
  'sillage',
  'arguments.c',
  'commands.c',
  'complete.c',
  'env.c',
  'event_choice.c',
  'event_filter.c',
  'export.c',
  'general.c',
  'help.c',
  trace_locator,
  'main.c',
  'manual.c',
  'moment.c',
  'output.c',
  'prefix.c',
  'record/child.c',
  'record/folder.c',
  'record/launcher.c',
  'record/preloads.c',
  'record/record.c',
  'record/saves.c',
  'record/settings.c',
  'record/slow_finish.c',
  'record/standby.c',
  'record/summary.c',
  'record/thread_notes.c',
  'record/trace_files.c',
  'report.c',
  'relay/command.c',
  'selection.c',
  'trigger/add.c',
  'trigger/describe.c',
  'trigger/list.c',
  'trigger/watch.c',
  'unfinished.c',
  'view.c',
  dependencies: [
    control,
    engine,
    document,
    errors,
    live_source,
    filter,
    printing,
    report,
    session_commands,
  ],
  install: true,
)

# `sillage relay` executes this, so that no other command loads OpenSSL.
relay_settings = files('arguments.c', 'relay/command.c', 'relay/settings.c')
executable(
  'sillage-relay',
  'relay/main.c',
  relay_settings,
  trace_locator,
  dependencies: [control, relay_server],
  install: true,
  install_dir: private_dir,
)
install_symlink('lttng-relayd', pointing_to: '../../sillage-relay', install_dir: compat_dir / 'bin')
