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

threads = dependency('threads')

# Each folder may use only those above it.
subdir('include')
subdir('src/memory')
subdir('src/text')
subdir('src/error')
subdir('src/config')
subdir('src/context')
subdir('src/filter')
subdir('src/ring')
subdir('src/control')
subdir('src/spans')
subdir('src/discovery')
subdir('src/kernel')
subdir('src/libc')
subdir('src/api')
subdir('compat/tracepoint')
subdir('src/probe')
subdir('compat/preload')
subdir('src/ctf')
subdir('src/store')
subdir('src/drain')
subdir('src/engine')
subdir('src/trigger')
subdir('compat/standin')
subdir('src/reader')
subdir('src/net')
subdir('src/live')
subdir('src/relay')
subdir('src/print')
subdir('src/fleet')
subdir('src/symbols')
subdir('src/report')
subdir('src/document')
subdir('src/saved')
subdir('src/protocol')
subdir('src/client')
subdir('src/daemon')
subdir('src/cli')
subdir('compat/ctl')
subdir('packaging')

if get_option('tests')
  subdir('tests/soak')
  subdir('tests/steps')
  subdir('tests/unit')
endif
if get_option('tests') or get_option('fuzz')
  subdir('tests/fuzz')
endif
