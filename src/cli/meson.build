sillage = executable(
  'sillage',
  'arguments.c', 'command_table.c', 'commands/add_context.c', 'commands/add_remove_trigger.c',
  'commands/crash.c', 'commands/create.c', 'commands/daemon.c',
  'commands/doctor.c', 'commands/enable_disable_channel.c', 'commands/enable_disable_event.c',
  'commands/enable_disable_rotation.c', 'commands/env.c', 'commands/export.c', 'commands/help.c',
  'commands/list_status.c', 'commands/list_triggers.c', 'commands/load.c', 'commands/record.c',
  'commands/regenerate.c', 'commands/relay.c', 'commands/report.c', 'commands/rotate.c',
  'commands/save.c', 'commands/set_session.c', 'commands/snapshot.c', 'commands/start_stop_destroy.c',
  'commands/track_untrack.c', 'commands/version.c', 'commands/view.c', 'commands/watch.c',
  'commands/diff.c', 'commands/explain.c', 'commands/ui.c',
  'commands/maps.c', 'session/map_formats.c', 'session/map_views.c',
  'completion.c', 'function_options.c',
  'general_options.c', 'main.c', 'manual_pages.c', 'output.c', 'record_summary.c',
  'result.c', 'session/batch.c', 'session/current.c', 'session/listing_loggers.c',
  'session/listing_mi.c', 'session/lttng_name.c',
  'session/listing_text.c', 'session/options.c', 'session/requests.c', 'session/session_conditions.c', 'session/saved_triggers.c',
  'commands/query.c', 'trace_arguments.c', 'commands/compress_decompress.c',
  'commands/reclaim_memory.c', 'session/listing_memory.c', 'settings.c',
  dependencies: [daemon, recorder, saved, stream, views],
  install: true,
)
foreach name : ['lttng', 'lttng-crash', 'lttng-sessiond']
  install_symlink(name, pointing_to: '../../../../bin/sillage', install_dir: compat_dir / 'bin')
endforeach

# `sillage relay` executes this, so that no other command loads OpenSSL.
relay_settings = files('arguments.c', 'commands/relay.c', 'settings.c')
executable(
  'sillage-relay',
  'relay/main.c',
  relay_settings,
  dependencies: [relay],
  install: true,
  install_dir: private_dir,
)
install_symlink('lttng-relayd', pointing_to: '../../sillage-relay', install_dir: compat_dir / 'bin')

# Likewise for SQLite and libedit, and for protobuf and libcurl.
trace_reading = files('arguments.c', 'output.c', 'trace_arguments.c')
executable(
  'sillage-query',
  'commands/query.c', 'query/answers.c', 'query/main.c', 'query/prompt.c',
  trace_reading,
  dependencies: [daemon, stream, sql, dependency('libedit')],
  install: true,
  install_dir: private_dir,
)
executable(
  'sillage-export',
  'commands/export.c', 'commands/report.c', 'export/main.c',
  trace_reading,
  dependencies: [daemon, stream, exports],
  install: true,
  install_dir: private_dir,
)

executable(
  'sillage-ui',
  'arguments.c', 'commands/ui.c', 'trace_arguments.c', 'ui/main.c',
  server_sources,
  dependencies: [dependency('libmicrohttpd', version: '>= 0.9.71'), daemon, sql, stream],
  install: true,
  install_dir: private_dir,
)
