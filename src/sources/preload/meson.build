# What `record --functions`, `--malloc` and `--locks` preload. The files have LTTng's names.
next_function = files('next.c')
renames = files('renames.c')
announcements = [files('announce.c'), renames, next_function]
loaded_objects = files('../../probe/object.c')
call_tracking = [
  files('call_choice.c', 'call_stack.c', 'call_values.c', 'jumps.c'),
  files('../../shared/ring/clock.c', '../../shared/time_namespace.c'),
  announcements,
]
call_sites = [files('call_site.c', 'runtime_code.c'), loaded_objects, announcements]

preload_options = {
  # Exceptions pass through the wrappers.
  'c_args': ['-fno-plt', '-fasynchronous-unwind-tables'],
  'dependencies': [libsillage, threads, dependency('dl')],
  'link_args': '-Wl,-z,nodelete,-z,now',
  'soversion': '1',
  'install': true,
  'install_dir': compat_dir / 'lib',
  'install_rpath': '$ORIGIN/../../..',
}

shared_library(
  'lttng-ust-cyg-profile-fast',
  ['functions.c', 'python.c', call_tracking, patching['sources']],
  kwargs: preload_options + {'c_args': preload_options['c_args'] + patching['c_args']},
)

foreach name, sources : {
  'libc-wrapper': ['heap.c', 'other_allocators.c', call_sites],
  'pthread-wrapper': ['locks.c', 'conditions.c', call_sites],
}
  shared_library('lttng-ust-' + name, sources, kwargs: preload_options)
endforeach
