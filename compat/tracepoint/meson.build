# <lttng/tracepoint.h> and its companions. Their run-time half is linked into libsillage, so a
# program that is built with them needs that library alone.
tracepoint_includes = include_directories('..', 'include')
linkage_sources = files('grace.c', 'linkage.c', 'stuck.c')
tracepoint_sources = files('messages.c', 'overrides.c', 'providers.c') + linkage_sources

install_subdir('include', install_dir: compat_dir)
install_data('liblttng-ust.so.ld', rename: 'liblttng-ust.so', install_dir: compat_dir / 'lib')
install_data('lttng-ust.pc', install_dir: compat_dir / 'lib/pkgconfig')
install_data(
  'gen_tp.py',
  rename: 'lttng-gen-tp',
  install_dir: compat_dir / 'bin',
  install_mode: 'rwxr-xr-x',
)

# A build that is given only LTTng's folders finds the rest of Sillage through these.
install_symlink('sillage', pointing_to: '../../../../include/sillage', install_dir: compat_dir / 'include')
install_symlink('libsillage.so.1', pointing_to: '../../../libsillage.so.1', install_dir: compat_dir / 'lib')
