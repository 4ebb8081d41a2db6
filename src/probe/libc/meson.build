# What the libraries in a traced program take from libc itself, whoever else defines it: see
# resolve.c. A library keeps only those that it calls, and a test fails if it calls another.
# The allocator is left out, because a process can have only one.
libc_functions = '''
  abort access backtrace basename clock_getres clock_gettime clock_nanosleep close dl_iterate_phdr dladdr dladdr1 dlerror
  dlinfo dlopen dlsym dlvsym fcntl64 fstat64 fstatfs64 ftruncate64 getauxval getegid getenv geteuid getgid
  getpid getppid getresgid getresuid getrlimit64 gettid getuid ioctl kill lseek64 lstat64 madvise
  memchr memcmp memcpy memfd_create memmem memmove mempcpy memrchr memset mmap64 mprotect mremap
  munmap nanosleep open64 openat64 prctl pread64 pthread_attr_destroy pthread_attr_init
  pthread_attr_setstacksize pthread_create pthread_detach pthread_getcpuclockid
  pthread_getspecific pthread_key_create pthread_mutex_lock pthread_mutex_unlock pthread_once
  pthread_rwlock_rdlock pthread_rwlock_unlock pthread_rwlock_wrlock
  pthread_self pthread_setspecific pthread_sigmask pthread_tryjoin_np qsort read readlink realpath
  sched_getcpu sched_yield secure_getenv shmat shmctl shmdt shmget sigfillset snprintf stat64
  stpcpy strchr strchrnul strcmp strcpy strcspn strdup strlen strncmp strncpy strnlen strrchr
  strspn strstr strtod strtol strtoll strtoul strtoull syscall sysconf vsnprintf
'''.split()

# Other C libraries have no indirect functions.
real_libc = declare_dependency()
if meson.get_compiler('c').has_function('gnu_get_libc_version')
  real_libc = declare_dependency(
    link_with: static_library(
      'real_libc',
      'resolve.c',
      include_directories: includes,
      c_args: [
        '-DLIBC_FUNCTIONS=LIBC_FUNCTION(' + ') LIBC_FUNCTION('.join(libc_functions) + ')',
        '-ffunction-sections',
        '-fdata-sections',
        '-ffreestanding',
        '-fno-stack-protector',
      ],
      override_options: ['b_sanitize=none', 'b_lto=false'],
    ),
    link_args: ['-Wl,--gc-sections,--wrap=' + ',--wrap='.join(libc_functions)],
  )
endif
