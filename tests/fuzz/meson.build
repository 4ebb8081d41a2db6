# NAME.c is a target of `./dev fuzz`. It starts from the files in seeds/NAME/ and, if there is one,
# the words of seeds/NAME.dict. In other builds it is a program that tests/test_fuzz.py runs.
fuzz_targets = {
  'filter_program': [filter],
  'filter_text': [filter],
  'control': [daemon],
  'session_file': [saved_reader],
  'metadata': [reader],
  'relay': [relay_intake, declare_dependency(link_args: '-Wl,--wrap=folder_store_open')],
  'relay_replies': [relay_call],
  'relay_settings': [errors, declare_dependency(sources: relay_settings)],
  'live_client': [
    live_source,
    declare_dependency(link_args: '-Wl,--wrap=connect,--wrap=sendmsg,--wrap=recv'),
  ],
  'url': [net],
  'shared_memory': [engine],
  'stream': [printing],
}

foreach name, needs : fuzz_targets
  executable(
    name,
    name + '.c',
    get_option('fuzz') ? [] : 'replay.c',
    link_args: get_option('fuzz') ? '-fsanitize=fuzzer' : [],
    dependencies: [memory, needs],
  )
endforeach
