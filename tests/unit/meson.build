cmocka = dependency('cmocka')

# NAME.c becomes the program NAME, which tests/test_units.py runs.
unit_tests = {
  'config': [config],
  'context': [shared_for_tools, threads],
  'crew': [session],
  'filter': [shared_for_tools],
  'kernel': [kernel],
  'map': [base],
  'numbers': [views],
  'ring': [session],
  'ring_pages': [shared_for_tools, threads],
  'text': [base],
}

foreach name, needs : unit_tests
  executable(name, name + '.c', dependencies: [cmocka, needs])
endforeach
