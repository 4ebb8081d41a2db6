# NAME.c is a target of `./dev fuzz`. It starts from the files in seeds/NAME/ and, if there is one,
# the words of seeds/NAME.dict. In other builds it is a program that tests/test_fuzz.py runs.
fuzz_targets = {
  'filter_program': [shared_for_tools],
  'filter_text': [shared_for_tools],
  'control': [daemon],
  'compressed': [ctf],
  'session_file': [saved_reader],
  'metadata': [ctf],
  'relay': [relay, declare_dependency(link_args: '-Wl,--wrap=folder_store_open')],
  'relay_replies': [relay],
  'relay_settings': [base, declare_dependency(sources: relay_settings)],
  'live_client': [
    stream,
    declare_dependency(link_args: '-Wl,--wrap=connect,--wrap=sendmsg,--wrap=recv'),
  ],
  'url': [base],
  'shared_memory': [session],
  'stream': [views],
  'unwind': [shared],
}

foreach name, needs : fuzz_targets
  executable(
    name,
    name + '.c',
    get_option('fuzz') ? [] : 'replay.c',
    link_args: get_option('fuzz') ? '-fsanitize=fuzzer' : [],
    dependencies: [base, needs],
  )
endforeach
