# Those of LTTng's helpers for LD_PRELOAD that `record` has no use for.
foreach name, sources : {
  'cyg-profile': ['cyg-profile.c', call_tracking],
  'dl': ['dl.c', loaded_objects, next_function],
  'fd': ['idle.c'],
  'fork': ['idle.c'],
}
  shared_library('lttng-ust-' + name, sources, kwargs: preload_options)
endforeach
