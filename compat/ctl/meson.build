# liblttng-ctl: LTTng's control interface, as one more client of the daemon.
shared_library(
  'lttng-ctl',
  'channel.c',
  'completion.c',
  'context.c',
  'errors.c',
  'event.c',
  'library.c',
  'listing.c',
  'rotation.c',
  'session.c',
  'snapshot.c',
  'tracker.c',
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
