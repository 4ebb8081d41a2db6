# What the library for functions needs to patch a program, and the planner that the recorder runs.
patching = {'sources': [], 'c_args': []}
processor = host_machine.cpu_family()

if processor in ['x86_64', 'aarch64'] and meson.get_compiler('c').sizeof('void *') == 8
  patching = {
    'sources': files(
      'backtraces.c', 'client.c', 'module.c', 'patcher.c', 'wrapper.c',
      'wrapper_' + processor + '.S', '../../shared/seccomp.c', '../../shared/static_program.c',
    ),
    # The wrapper saves no vector register for its quick functions.
    'c_args': ['-DCAN_PATCH', '-mgeneral-regs-only'],
  }
  executable(
    'sillage-plan',
    ['planner/bounds.c', 'planner/frames.c', 'planner/image.c', 'planner/main.c'],
    ['planner/survey.c', '../../shared/unwind/frame_row.c'],
    'planner/' + processor + '.c',
    processor == 'x86_64' ? 'planner/x86_64_forms.c' : [],
    dependencies: [
      base,
      dependency('libelf'),
      processor == 'x86_64' ? meson.get_compiler('c').find_library('Zydis') : [],
    ],
    install: true,
    install_dir: private_dir,
  )
endif
