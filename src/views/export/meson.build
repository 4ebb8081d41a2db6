trace_packet = custom_target(
  input: 'trace_packet.proto',
  output: ['trace_packet.pb-c.c', 'trace_packet.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@',
            'trace_packet.proto'],
)

exports_needs = [
  views,
  dependency('json-c'),
  dependency('libcurl', version: '>= 7.66'),
  dependency('libprotobuf-c'),
]
exports_library = static_library('exports', dependencies: exports_needs, sources: [
  'collector.c', 'otlp.c', 'packets.c', 'pftrace.c', 'tracks.c', trace_packet,
])
exports = declare_dependency(link_with: exports_library, dependencies: exports_needs)
