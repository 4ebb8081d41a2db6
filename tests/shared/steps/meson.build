if host_machine.cpu_family() == 'x86_64'
  executable('drain_steps', 'drain_steps.c', dependencies: session, pie: true)
endif
