call_sites = [
  'announce.c',
  'call_site.c',
  'frame_rule.c',
  'runtime_code.c',
  '../../src/probe/object.c',
]

# LTTng's helpers for LD_PRELOAD, each made as liblttng-ust-NAME.so.
preloads = {
  'cyg-profile': ['cyg-profile.c', 'call_stack.c', 'jumps.c', 'announce.c'],
  'cyg-profile-fast': ['cyg-profile-fast.c', 'call_stack.c', 'jumps.c', 'announce.c'],
  'dl': ['dl.c', '../../src/probe/object.c'],
  'fd': ['idle.c'],
  'fork': ['idle.c'],
  'libc-wrapper': ['libc-wrapper.c', 'other_allocators.c'] + call_sites,
  'pthread-wrapper': ['pthread-wrapper.c', 'conditions.c'] + call_sites,
}

foreach name, sources : preloads
  shared_library(
    'lttng-ust-' + name,
    sources,
    'announce.c' in sources ? 'renames.c' : [],
    'idle.c' in sources ? [] : 'next.c',
    # Exceptions pass through the wrappers.
    c_args: ['-fno-plt', '-fasynchronous-unwind-tables'],
    dependencies: [libsillage, threads, dependency('dl')],
    link_args: '-Wl,-z,nodelete,-z,now',
    soversion: '1',
    install: true,
    install_dir: compat_dir / 'lib',
    install_rpath: '$ORIGIN/../../..',
  )
endforeach
