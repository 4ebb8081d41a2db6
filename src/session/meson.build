session_needs = [analysis, choice, kernel]
session_library = static_library('session', dependencies: session_needs, sources: [
  'attach/permission.c', 'attach/tracee.c',
  {'x86_64': 'attach/processor_x86_64.c', 'aarch64': 'attach/processor_arm64.c'}.get(
    host_machine.cpu_family(), 'attach/processor_other.c'),
  'discovery/arrivals.c', 'discovery/filters.c', 'discovery/procfs.c',
  'discovery/segment_table.c', 'discovery/side_process.c', 'discovery/survey.c', 'drain/crew.c',
  'drain/drain.c', 'drain/flush.c', 'drain/next_pages.c',
  'drain/reclaim.c', 'drain/snapshot.c', 'drain/stack_list.c',
  'drain/stream.c', 'drain/trace.c', 'engine/adoption.c', 'engine/buffer.c',
  'engine/chunk.c', 'engine/collect.c', 'engine/disposal.c',
  'engine/engine.c', 'engine/event_queue.c',
  'engine/first_ring_file.c',
  'engine/free_memory.c', 'engine/idle_rules.c', 'engine/ipc_namespace.c', 'engine/lifecycle.c',
  'engine/memory.c', 'engine/older_trace.c', 'engine/output.c', 'engine/programs.c', 'engine/publish.c',
  'engine/queue_reader.c', 'engine/recording.c', 'engine/registries.c',
  'engine/report.c', 'engine/ring_file.c', 'engine/scanner.c', 'engine/session.c',
  'engine/snapshot.c', 'engine/source_channel.c', 'engine/state.c', 'engine/take_over.c',
  'engine/timer.c', 'engine/trace_clock.c', 'engine/traces.c', 'engine/trouble.c', 'engine/watched_store.c',
  'engine/worker.c', 'locate.c',
  'machine_checks.c', 'store/folder.c', 'store/owned.c', 'trigger/actions.c', 'trigger/armed.c',
  'trigger/capture.c', 'trigger/conditions.c', 'trigger/deaths.c', 'trigger/definition.c',
  'map/keeper.c', 'map/read.c', 'map/reading.c', 'trigger/map_actions.c',
  'trigger/in_order.c', 'trigger/session_conditions.c',
  'trigger/spans.c', 'trigger/triggers.c',
  'conversion.c', 'drain/layouts.c',
])
session = declare_dependency(link_with: session_library, dependencies: session_needs)

# It is loaded into programs that have no sanitizer.
shared_module(
  'filter-watch',
  'discovery/filter_watch.c',
  '../shared/recording.c',
  '../shared/seccomp.c',
  include_directories: includes,
  dependencies: dependency('dl'),
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: private_dir,
)
