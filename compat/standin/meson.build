# The libraries that take the place of LTTng-UST's own under binaries that were built with it.
standin_dir = compat_dir / 'lib'
standin_options = {
  'include_directories': [includes, tracepoint_includes],
  'dependencies': [libsillage, threads],
  # An event passes through several small functions, and calls are most of its cost.
  'c_args': ['-fno-plt'],
  'override_options': ['b_lto=true', 'optimization=3'],
  'link_args': ['-Wl,-z,nodelete', '-Wl,-z,now'],
  # No plain .so is made: -llttng-ust is a script of compat/tracepoint.
  'name_suffix': 'so.1',
  'install': true,
  'install_dir': standin_dir,
  'install_rpath': '$ORIGIN',
}

# Its code runs before libc and any sanitizer are ready.
real_tools = static_library(
  'real_tools',
  'real_tools.c',
  c_args: ['-ffreestanding', '-fno-stack-protector'],
  override_options: ['b_sanitize=none'],
)

# Link-time optimisation would not see what its assembly defines and uses.
lent_strings = static_library(
  'lent_strings',
  'lent_strings.c',
  include_directories: [includes, tracepoint_includes],
  override_options: ['b_lto=false'],
)

standin = shared_library(
  'lttng-ust-tracepoint',
  'dotnet.c',
  'provider.c',
  'readers.c',
  'register_v0.c',
  'register_v1.c',
  'staging.c',
  'tracepoints.c',
  'watcher.c',
  linkage_sources,
  link_whole: [real_tools, lent_strings],
  kwargs: standin_options,
)
shared_library(
  'lttng-ust',
  'app_contexts.c',
  'front.c',
  next_function,
  renames,
  link_with: standin,
  kwargs: standin_options,
)

shared_module(
  'clock-host',
  'clock_host.c',
  include_directories: [includes, tracepoint_includes],
  dependencies: libsillage,
  link_args: '-Wl,-soname,liblttng-ust.so.1',
  install: true,
  install_dir: private_dir,
  install_rpath: '$ORIGIN/..',
)

# The loader takes a file once, whatever its names, so both interfaces share one thread.
foreach name, target : {
  'liblttng-ust.so.0': 'liblttng-ust.so.1',
  'liblttng-ust-common.so': 'liblttng-ust.so',
  'liblttng-ust-common.so.1': 'liblttng-ust-tracepoint.so.1',
  'liblttng-ust-tracepoint.so': 'liblttng-ust.so',
  'libsillage-lttng-ust.so': 'liblttng-ust.so',
  'liblttng-ust-tracepoint.so.0': 'liblttng-ust-tracepoint.so.1',
}
  install_symlink(name, pointing_to: target, install_dir: standin_dir)
endforeach
