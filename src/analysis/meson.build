subdir('timeline')

analysis_needs = [meson.get_compiler('c').find_library('m'), ctf, shared]
analysis_library = static_library('analysis', dependencies: analysis_needs, sources: [
  'activity.c', 'analysis.c', 'calls.c', 'caveats.c', 'heap.c', 'histogram.c', 'known_events.c',
  'instances.c', 'call_runs.c', 'kept_event.c', 'ros2/graph.c', 'ros2/ros2.c', 'spans/event_pairs.c',
  'locks/condition_variables.c',
  'locks/deadlocks.c', 'locks/locks.c', 'runs.c', 'scheduling.c', 'selection/event_choice.c',
  'selection/event_filter.c', 'selection/time_range.c', 'spans/pairing.c', 'spans/save_cause.c',
  'spans/span_class.c', 'spans/spans.c', 'symbols/call_names.c',
  'symbols/file_holder.c', 'symbols/modules.c',
  'symbols/stack_list.c', 'symbols/stacks.c',
  'symbols/symbols.c', 'symbols/table.c', 'symbols/task_ids.c', 'symbols/thread_names.c',
  'threads.c', timeline_sources, 'tree.c',
  'sampling/caveats.c', 'sampling/paths.c', 'sampling/sampling.c', 'symbols/generated_code.c',
  'symbols/pruning.c',
  'unfinished.c',
  'compare/noise.c', 'compare/paired_tree.c', 'explain/excerpt.c', 'explain/explain.c',
  'explain/path.c', 'explain/path_tree.c', 'explain/subject.c', 'explain/wake_ups.c',
  'explain/witness.c', 'spans/flows.c',
])
analysis = declare_dependency(link_with: analysis_library, dependencies: analysis_needs)

executable(
  'sillage-symbols',
  'symbols/extract.c',
  dependencies: [
    shared_for_tools,
    offline_libdw,
    meson.get_compiler('c').find_library('iberty'), # for its demanglers
  ],
  install: true,
  install_dir: private_dir,
)
