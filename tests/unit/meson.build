cmocka = dependency('cmocka')

# NAME.c becomes the program NAME, which tests/test_units.py runs.
unit_tests = {
  'config': [config],
  'context': [context, threads],
  'filter': [filter],
  'kernel': [kernel],
  'map': [memory],
  'numbers': [printing],
  'ring': [drain],
  'text': [text],
}

foreach name, needs : unit_tests
  executable(name, name + '.c', dependencies: [cmocka, needs])
endforeach
