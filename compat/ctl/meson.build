# liblttng-ctl: LTTng's control interface, as one more client of the daemon.
shared_library(
  'lttng-ctl',
  'channel.c',
  'completion.c',
  'context.c',
  'errors.c',
  'event.c',
  'health.c',
  'library.c',
  'listing.c',
  'map/channel.c',
  'map/reading.c',
  'memory.c',
  'paths.c',
  'probe.c',
  'rotation.c',
  'save_load.c',
  'session.c',
  'snapshot.c',
  'tracker.c',
  'trigger/action.c',
  'trigger/condition.c',
  'trigger/error_query.c',
  'trigger/evaluation.c',
  'trigger/event_rule.c',
  'trigger/expression.c',
  'trigger/field_value.c',
  'trigger/notification.c',
  'trigger/trigger.c',
  include_directories: include_directories('..', 'include'),
  dependencies: daemon,
  link_whole: real_tools,
  link_args: ['-Wl,--exclude-libs,ALL'],
  soversion: '0',
  install: true,
  install_dir: compat_dir / 'lib',
)

install_subdir('include', install_dir: compat_dir)
install_data('lttng-ctl.pc', install_dir: compat_dir / 'lib/pkgconfig')

# LTTng spreads its interface over more headers. Each must be found here, or it would come from an
# installed LTTng and clash with ours.
foreach folder, names : {
  '.': ['endpoint', 'event-expr', 'kernel', 'load', 'log-level-rule', 'lttng-export', 'stream-info',
        'kernel-probe'],
  'action': ['increment-map-value', 'key-template', 'list', 'notify', 'path', 'rate-policy',
             'rotate-session', 'snapshot-session', 'start-session', 'stop-session'],
  'condition': ['buffer-usage', 'event-rule-matches', 'session-consumed-size', 'session-rotation'],
  'event-rule': ['jul-logging', 'kernel-kprobe', 'kernel-syscall', 'kernel-tracepoint',
                 'kernel-uprobe', 'log4j-logging', 'log4j2-logging', 'python-logging',
                 'user-tracepoint'],
  'map': ['channel-buffer-ownership', 'channel-dead-group-policy', 'channel-descriptor',
          'channel-descriptor-kernel', 'channel-descriptor-user', 'channel-set', 'channel-type',
          'channel-update-policy', 'channel-user', 'group-set', 'group-type', 'key', 'key-set',
          'key-set-string', 'key-string', 'key-type', 'value-type', 'values', 'values-set',
          'values-signed-int'],
  'notification': ['notification'],
}
  foreach name : names
    install_data('alias.h', rename: name + '.h', install_dir: compat_dir / 'include/lttng' / folder)
  endforeach
endforeach
