store = declare_dependency(
  link_with: static_library('store', 'folder.c', 'owned.c', dependencies: [errors, threads]),
  dependencies: [errors, threads],
)
