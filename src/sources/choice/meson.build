iberty = meson.get_compiler('c').find_library('iberty') # for its demanglers

choice_needs = [shared_for_tools, base, iberty]
choice_library = static_library('choice', dependencies: choice_needs, sources: [
  'convention.c', 'listing.c', 'modules.c', 'pattern.c', 'prototype.c', 'rules.c',
])
choice = declare_dependency(link_with: choice_library, dependencies: choice_needs)

offline_libdw = declare_dependency(
  sources: 'no_downloads.c',
  dependencies: [dependency('libdw'), dependency('libelf')],
)

executable(
  'sillage-functions',
  'convention.c', 'dwarf_signature.c', 'dwarf_types.c', 'lister.c',
  dependencies: [base, offline_libdw],
  install: true,
  install_dir: private_dir,
)
