/*
 * Does what its arguments say, in order.
 *
 *   values     an event with a field of each kind
 *   slow       a span of 300 ms around a quick one of the same name, ending on another CPU
 *   quick      a thousand empty spans
 *   open       begins a span, and never ends it
 *   seal       enters real-time mode
 *   step       an event
 *   segv       dies of SIGSEGV
 *   term       dies of SIGTERM
 *   child      goes on in a child, for which the parent waits
 *   pause      waits for a line
 */
#include <sched.h>
#include <signal.h>
#include <sillage.h>
#include <sillage/realtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void values(void)
{
    static const struct sillage_enumerator states[] = {{"busy", 2, 2}};
    const short shorts[] = {-1, 2, 3};

    sillage_event(
        test, values, sillage_int(small, (signed char)-5), sillage_string(text, "a \"b\"\n\033"),
        sillage_array(list, shorts, 3), sillage_float(real, 0.1), sillage_float(single, 0.1F),
        sillage_float(endless, __builtin_inf()), sillage_text(part, "abcdef", 3),
        sillage_bool(truth, 1), sillage_enum(state, 2, states), sillage_int(large, UINT64_MAX));
}

static void move_to_another_cpu(void)
{
    cpu_set_t others;

    sched_getaffinity(0, sizeof others, &others);
    CPU_CLR(sched_getcpu(), &others);
    sched_setaffinity(0, sizeof others, &others);
}

static void work(int job, int milliseconds)
{
    sillage_span(test, work, sillage_int(job, job));
    if (!milliseconds)
        return;
    usleep(1000 * milliseconds);
    sillage_span_begin(test, work, sillage_int(job, 0));
    sillage_span_end(test, work);
    move_to_another_cpu();
}

static void die(int number)
{
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    raise(number);
}

static void obey(const char *order)
{
    static int steps;

    if (strcmp(order, "values") == 0)
        values();
    if (strcmp(order, "slow") == 0)
        work(7, 300);
    for (int i = 0; strcmp(order, "quick") == 0 && i < 1000; i++)
        work(1, 0);
    if (strcmp(order, "open") == 0)
        sillage_span_begin(test, work, sillage_int(job, 9));
    if (strcmp(order, "seal") == 0)
        sillage_enter_real_time();
    if (strcmp(order, "step") == 0)
        sillage_event(test, step, sillage_int(number, steps++));
    if (strcmp(order, "segv") == 0 || strcmp(order, "term") == 0)
        die(*order == 's' ? SIGSEGV : SIGTERM);
    if (strcmp(order, "child") == 0 && fork() > 0)
        exit(wait(NULL) < 0);
    if (strcmp(order, "pause") == 0) {
        printf("%d\n", getpid());
        getchar();
    }
}

int main(int argc, char **argv)
{
    setbuf(stdout, NULL);
    for (int i = 1; i < argc; i++)
        obey(argv[i]);
    return 0;
}
