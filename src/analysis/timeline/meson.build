timeline_sources = files(
  'index.c', 'index_builder.c', 'index_cache.c', 'log.c', 'outline.c', 'packing.c', 'replay.c',
  'sheet.c', 'tiles.c', 'view.c',
)
