# The files from the bottom up. Each includes only those that are named before it.
#   Declarations:     private builtin environment route plan binding emitted_event state_hooks
#   State:            syscall_ban process thread call_events thread_names attachment program_entry
#   Meeting tracers:  clearance rendezvous join
#   Loaded objects:   object held_files statedump loaded_code stack_memo own_stack
#   Judging events:   span_filter open_spans map_updates
#   Following rules:  binder plug_in_loader planner marks bounds site
#   Writing events:   sequences encode emit scope api state_store state_events
#   Hard places:      real_time sandbox memory_lock vfork
#   Loading, forking: standin_support late_start lifecycle
# Two things lead back up: the state dump emits its events through the public API, and bindings,
# sites and events are handed to state_events, through state_hooks.
subdir('libc')

probe_sources = files(
  'api/emitter.c', 'api/message.c', 'api/printf.c', 'api/signature.c', 'attachment.c', 'binder.c',
  'bounds.c', 'clearance.c', 'emit.c', 'encode.c', 'held_files.c', 'join.c', 'late_start.c', 'lifecycle.c',
  'loaded_code.c', 'marks.c',
  'map_updates.c', 'memory_lock.c', 'open_spans.c', 'object.c', 'own_stack.c',
  'planner.c', 'plug_in_loader.c', 'process.c', 'program_entry.c', 'real_time.c', 'rendezvous.c',
  'route.c', 'sandbox.c', 'scope.c', 'sequences/offsets.c', 'site.c', 'span_filter.c', 'stack_memo.c',
  'standin_support.c', 'state_events.c', 'state_store.c', 'statedump.c',
  'thread.c', 'thread_names.c', 'vfork.c',
)

if (host_machine.cpu_family() in ['x86_64', 'aarch64'] and host_machine.endian() == 'little'
    and meson.get_compiler('c').sizeof('void *') == 8)
  probe_sources += files('sequences' / host_machine.cpu_family() + '.S')
endif

probe_dependencies = [shared, real_libc]

# The version script hides nothing: the functions that stand in for libc's must have no version,
# so that a reference to any of libc's versions finds them. With `nodelete` the library outlives
# dlclose, as the kernel may still hold the address of one of its sequences.
probe_library = shared_library(
  'sillage',
  probe_sources,
  tracepoint_sources,
  include_directories: tracepoint_includes,
  dependencies: probe_dependencies,
  link_args: [
    '-Wl,-z,nodelete,-z,now,-Bsymbolic-functions',
    # Small variables then share a page, where each would cost a fault between the large tables.
    '-Wl,--sort-section=alignment',
    '-Wl,--version-script=' + meson.current_source_dir() / 'libsillage.map',
  ],
  link_depends: 'libsillage.map',
  soversion: '1',
  version: meson.project_version(),
  install: true,
)

libsillage = declare_dependency(
  link_with: probe_library,
  dependencies: real_libc,
  include_directories: includes,
)

# libsillage.a holds one object, linked as the shared library is, whose inner names are local. So
# neither they nor its calls of libc meet the names of the program that it becomes part of.
linked_probe = executable(
  'probe.linked',
  objects: probe_library.extract_all_objects(recursive: false),
  dependencies: probe_dependencies,
  link_args: ['-r', '-nostdlib', '-Wl,--gc-keep-exported,--force-group-allocation'],
)
objcopy = run_command(meson.get_compiler('c').cmd_array(), '-print-prog-name=objcopy', check: true)
tidy_symbols = [objcopy.stdout().strip(), '--localize-hidden', '--weaken-symbol=vfork']
foreach name : libc_functions
  tidy_symbols += name in ['prctl', 'syscall'] ? [] : '--strip-unneeded-symbol=' + name
endforeach
static_library(
  'sillage',
  custom_target(input: linked_probe, output: 'probe.o', command: [tidy_symbols, '@INPUT@', '@OUTPUT@']),
  install: true,
)

install_data('api/SillageConfig.cmake', install_dir: get_option('libdir') / 'cmake/Sillage')
release = {'release': meson.project_version()}
configure_file(
  input: 'api/SillageConfigVersion.cmake.in',
  output: '@BASENAME@',
  configuration: release,
  install_dir: get_option('libdir') / 'cmake/Sillage',
)
configure_file(
  input: 'api/sillage.pc.in',
  output: '@BASENAME@',
  configuration: release,
  install_dir: get_option('libdir') / 'pkgconfig',
)
