#include "unit.h"

#include "shared/context/context.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

static struct context_spec spec_of(const char *name)
{
    struct context_spec spec;

    assert_null(context_parse(name, &spec));
    return spec;
}

static uint64_t read_context(const char *name, struct context_cache *cache)
{
    const struct context_spec spec = spec_of(name);
    uint64_t value = 0;

    assert_true(context_read(&spec, cache, NULL, &value));
    return value;
}

static void skip_without_counters(void)
{
    AUTO(error_free) struct error *error = context_check("perf:thread:task-clock");

    if (error)
        skip();
}

/* Gives the highest descriptor that is a perf counter, or -1. */
static int find_counter(void)
{
    DIR *directory = opendir("/proc/self/fd");
    int highest = -1;

    for (struct dirent *entry; (entry = readdir(directory));) {
        char target[64] = "";

        if (readlinkat(dirfd(directory), entry->d_name, target, sizeof target - 1) > 0 &&
            strstr(target, "perf_event"))
            highest = atoi(entry->d_name);
    }
    closedir(directory);
    return highest;
}

static int count_mapped_counters(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    int count = 0;

    for (char line[512]; fgets(line, sizeof line, maps);)
        count += strstr(line, "perf_event") != NULL;
    fclose(maps);
    return count;
}

static void cause_faults(size_t count)
{
    const size_t page = sysconf(_SC_PAGESIZE);
    volatile char *memory = mmap(NULL, page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    for (size_t done = 0; done < count; done++) {
        *memory = 1;
        madvise((void *)memory, page, MADV_DONTNEED);
    }
    munmap((void *)memory, page);
}

TEST(every_listed_name_has_a_valid_specification_and_field)
{
    AUTO_STRINGS string_vector names = {0};

    context_list(&names);
    *VECTOR_ADD(&names) = copy_string("perf:thread:raw:r0110:my-counter");
    VECTOR_FOR_EACH(name, &names) {
        const struct context_spec spec = spec_of(*name);
        struct sillage_field field;

        assert_true(context_spec_valid(&spec));
        assert_true(context_cache_offset(&spec) + context_size(&spec) + 8 <=
                    sizeof(struct context_cache));
        context_field(*name, &field);
        assert_null(strpbrk(field.name, ":-"));
        free((char *)field.name);
    }
    assert_false(context_spec_valid(&(struct context_spec){0}));
    assert_false(context_spec_valid(&(struct context_spec){.kind = CONTEXT_KIND_END}));
}

TEST(a_wrong_name_gets_the_right_one)
{
    const char *cases[][2] = {{"tid", "`vtid`"},
                              {"procnam", "`procname`"},
                              {"perf:cpu:cycles", "perf:thread:cycles"},
                              {"perf:thread:raw:0110:x", "rN:NAME"},
                              {"perf:thread:raw:r1:", "rN:NAME"}};

    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        AUTO(error_free) struct error *error = context_check(cases[index][0]);
        assert_non_null(strstr(error->remedy, cases[index][1]));
    }
}

TEST(cached_values_follow_the_thread_once_they_expire)
{
    struct context_cache cache = {0};
    struct stat status;

    prctl(PR_SET_NAME, "first");
    context_refresh(&cache, UINT32_MAX);
    assert_int_equal(read_context("vpid", &cache), getpid());
    assert_int_equal(read_context("vegid", &cache), getegid());
    assert_int_equal(stat("/proc/self/ns/cgroup", &status), 0);
    assert_int_equal(read_context("cgroup_ns", &cache), status.st_ino);
    prctl(PR_SET_NAME, "second");
    context_refresh(&cache, UINT32_MAX);
    assert_string_equal(cache.procname, "first");
    context_expire(&cache);
    context_refresh(&cache, UINT32_MAX);
    assert_string_equal(cache.procname, "second");
}

static void *count_once(void *unused)
{
    struct context_cache cache = {0};

    read_context("perf:thread:task-clock", &cache);
    read_context("perf:thread:faults", &cache);
    return unused;
}

TEST(counters_of_ended_threads_are_closed)
{
    skip_without_counters();
    for (int round = 0; round < 300; round++) {
        pthread_t thread;

        assert_int_equal(pthread_create(&thread, NULL, count_once, NULL), 0);
        pthread_join(thread, NULL);
    }
    assert_in_range(count_mapped_counters(), 1, 20);
}

TEST(software_counters_keep_no_descriptor_and_count_exactly)
{
    struct context_cache cache = {0};

    skip_without_counters();
    const uint64_t time = read_context("perf:thread:task-clock", &cache);
    const uint64_t faults = read_context("perf:thread:faults", &cache);
    assert_int_equal(find_counter(), -1);
    cause_faults(50000);
    assert_in_range(read_context("perf:thread:faults", &cache) - faults, 50000, 50200);
    assert_true(time < 100000000 && read_context("perf:thread:task-clock", &cache) > time + 100000);
}

/* A counter that has no memory for a ring keeps a descriptor, as the processor's do. */
TEST(a_reused_descriptor_is_left_alone_and_the_gap_shows)
{
    const struct context_spec spec = spec_of("perf:thread:faults");
    struct context_cache cache = {0};
    struct rlimit usual;
    uint64_t before, after;
    int ends[2];
    char bytes[16];

    skip_without_counters();
    getrlimit(RLIMIT_AS, &usual);
    setrlimit(RLIMIT_AS, &(struct rlimit){0, usual.rlim_max});
    const bool was_read = context_read(&spec, &cache, NULL, &before);
    setrlimit(RLIMIT_AS, &usual);
    assert_true(was_read && find_counter() >= 0);

    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    assert_true(dup2(ends[0], find_counter()) >= 0);
    assert_int_equal(write(ends[1], "the program's", 13), 13);
    assert_false(context_read(&spec, &cache, NULL, &after));
    cause_faults(100);
    assert_true(context_read(&spec, &cache, NULL, &after));
    assert_true(after >= before + 100);
    assert_int_equal(read(ends[0], bytes, sizeof bytes), 13);
}

TEST(a_counter_that_fails_gives_the_marker)
{
    struct context_spec spec = spec_of("perf:thread:task-clock");
    struct context_cache cache = {0};
    uint64_t value;

    spec.perf_config = 9999;
    assert_false(context_read(&spec, &cache, NULL, &value));
    assert_int_equal(value, CONTEXT_COUNTER_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_listed_name_has_a_valid_specification_and_field),
        cmocka_unit_test(a_wrong_name_gets_the_right_one),
        cmocka_unit_test(cached_values_follow_the_thread_once_they_expire),
        cmocka_unit_test(counters_of_ended_threads_are_closed),
        cmocka_unit_test(software_counters_keep_no_descriptor_and_count_exactly),
        cmocka_unit_test(a_reused_descriptor_is_left_alone_and_the_gap_shows),
        cmocka_unit_test(a_counter_that_fails_gives_the_marker),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
