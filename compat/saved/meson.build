saved_needs = [session, declare_dependency(include_directories: '..')]

saved = declare_dependency(
  link_with: static_library('saved', dependencies: saved_needs, sources: [
    'trigger_rules.c', 'trigger_xml.c', 'vocabulary.c', 'write.c',
  ]),
  dependencies: saved_needs,
)

# libxml2 is slow to load, so only the program that reads session files links it.
saved_reader_needs = [saved, dependency('libxml-2.0', include_type: 'system')]

saved_reader = declare_dependency(
  link_with: static_library('saved_reader', dependencies: saved_reader_needs, sources: [
    'node.c', 'read.c', 'read_triggers.c',
  ]),
  dependencies: saved_reader_needs,
)

executable(
  'sillage-read-sessions',
  'main.c',
  dependencies: saved_reader,
  install: true,
  install_dir: private_dir,
)
