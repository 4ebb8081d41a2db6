# Linked into libsillage, so they use libc alone.
message_sources = files('message.c')
api_sources = files('emitter.c', 'printf.c', 'signature.c') + message_sources

install_data('SillageConfig.cmake', install_dir: get_option('libdir') / 'cmake/Sillage')
release = {'release': meson.project_version()}
configure_file(
  input: 'SillageConfigVersion.cmake.in',
  output: '@BASENAME@',
  configuration: release,
  install_dir: get_option('libdir') / 'cmake/Sillage',
)
configure_file(
  input: 'sillage.pc.in',
  output: '@BASENAME@',
  configuration: release,
  install_dir: get_option('libdir') / 'pkgconfig',
)
