/* A library whose functions are named after the macro NAME, to tell two builds apart. */
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

static volatile int sink;

__attribute__((constructor)) static void JOIN(NAME, _start)(void)
{
    sink++;
}

static __attribute__((noinline)) void JOIN(NAME, _work)(void)
{
    sink++;
}

void plugin_run(void);
void plugin_run(void)
{
    JOIN(NAME, _work)();
}
