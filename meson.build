project(
  'sillage',
  'c',
  version: '1.0.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'libdir=lib'],
)

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DSILLAGE_RELEASE="@0@"'.format(meson.project_version()),
  '-fvisibility=hidden',
  '-fdata-sections',
  '-Wshadow',
  '-Wmissing-prototypes',
  '-Wstrict-prototypes',
  language: 'c',
)

includes = include_directories('src', 'include')

# Programs that `sillage` starts, and LTTng's look-alikes, which only `sillage env` brings into view.
private_dir = get_option('libdir') / 'sillage'
compat_dir = private_dir / 'compat'

headers = declare_dependency(include_directories: includes)
threads = dependency('threads')

# tools/check_tree.py says which folder may use which.
subdir('include')
subdir('src/base')
subdir('src/config')
subdir('src/shared')
subdir('compat/tracepoint')
subdir('src/probe')
subdir('src/sources')
subdir('src/ctf')
subdir('src/analysis')
subdir('src/views')
subdir('src/session')
subdir('src/session/attach')
subdir('src/session/record')
subdir('src/stream')
subdir('src/daemon')
subdir('compat/saved')
subdir('src/cli')
subdir('compat/preload')
subdir('compat/standin')
subdir('compat/ctl')
subdir('packaging')

if get_option('tests')
  subdir('tests/soak')
  subdir('tests/shared/steps')
  subdir('tests/unit')
endif
if get_option('tests') or get_option('fuzz')
  subdir('tests/fuzz')
endif
