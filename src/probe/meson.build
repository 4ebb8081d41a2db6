probe_sources = files(
  'attachment.c',
  'binding.c',
  'emit.c',
  'encode.c',
  'listing.c',
  'memory_lock.c',
  'object.c',
  'plan.c',
  'process.c',
  'sandbox.c',
  'seal.c',
  'site.c',
  'statedump.c',
  'thread.c',
  'vfork.c',
)

# The version script hides nothing: the functions that stand in for libc's must have no version,
# so that a reference to any of libc's versions finds them. With `nodelete` the library outlives
# dlclose, as the kernel may still hold the address of one of its sequences.
probe_libraries = both_libraries(
  'sillage',
  probe_sources,
  api_sources,
  tracepoint_sources,
  include_directories: tracepoint_includes,
  dependencies: [ring, control, context_runtime, filter_runtime],
  link_args: [
    '-Wl,-z,nodelete,-z,now,-Bsymbolic-functions',
    '-Wl,--version-script=' + meson.current_source_dir() / 'libsillage.map',
  ],
  link_depends: 'libsillage.map',
  soversion: '1',
  version: meson.project_version(),
  install: true,
)

libsillage = declare_dependency(
  link_with: probe_libraries.get_shared_lib(),
  include_directories: includes,
)
