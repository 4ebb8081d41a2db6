# The files from the bottom up: image, loader, permission, processor and tracee, sandbox,
# safe_point, errand, loading, rewrite, attach. Reading a seccomp filter also stops a thread, so
# permission, processor and tracee are in the session's library.
attach_library = static_library('attach', dependencies: session, sources: [
  'attach.c', 'errand.c', 'image.c', 'loader.c', 'loading.c', 'rewrite.c', 'safe_point.c',
  'sandbox.c',
])
attach = declare_dependency(link_with: attach_library, dependencies: session)
