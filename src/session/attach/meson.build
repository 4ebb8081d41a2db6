# The files from the bottom up: image, loader, permission, processor and tracee, sandbox,
# safe_point, errand, loading, rewrite, attach.
attach_library = static_library('attach', dependencies: session, sources: [
  'attach.c', 'errand.c', 'image.c', 'loader.c', 'loading.c', 'permission.c', 'rewrite.c',
  'safe_point.c', 'sandbox.c', 'tracee.c',
  {'x86_64': 'processor_x86_64.c', 'aarch64': 'processor_arm64.c'}.get(
    host_machine.cpu_family(), 'processor_other.c'),
])
attach = declare_dependency(link_with: attach_library, dependencies: session)
