/* Built with -DNAME=..., so that several plugins have different functions at one address. */
void NAME(void);

static volatile int sink;

__attribute__((constructor)) static void plugin_start(void)
{
    sink++;
}

void NAME(void)
{
    sink++;
}
