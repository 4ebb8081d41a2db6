trigger = declare_dependency(
  link_with: static_library(
    'trigger',
    'actions.c',
    'armed.c',
    'capture.c',
    'conditions.c',
    'deaths.c',
    'definition.c',
    'spans.c',
    'triggers.c',
    dependencies: [engine, spans],
  ),
  dependencies: [engine, spans],
)
