engine_needs = [config, context, filter, drain, kernel]
engine = declare_dependency(
  link_with: static_library(
    'engine',
    'buffer.c',
    'chunk.c',
    'engine.c',
    'hubs.c',
    'idle_rules.c',
    'kernel_channel.c',
    'output.c',
    'publish.c',
    'report.c',
    'ring_file.c',
    'session.c',
    'snapshot.c',
    'state.c',
    'sweep.c',
    'traces.c',
    'trouble.c',
    dependencies: engine_needs,
  ),
  dependencies: engine_needs,
)
