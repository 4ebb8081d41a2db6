/* The transcoder on formats and records that no kernel at hand produces. */
#include "unit.h"

#include "sources/kernel/condition.h"
#include "sources/kernel/transcoder.h"

#define FORMAT(name, fields)                                                 \
    "name: " name "\nID: 7\nformat:\n"                                       \
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"   \
    "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n" fields "\n" \
    "print fmt: \"%s\", __a_helper_of_the_future(REC->{})\n"
#define FIELD(declaration, offset, size, sign) \
    "\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #sign ";\n"

/* clang-format off */
static const char mixed[] = FORMAT("mixed",
    FIELD("__rel_loc char[] label", 8, 4, 0)
    FIELD("__data_loc u32[] values", 12, 4, 0)
    FIELD("u8 twice", 16, 1, 0)
    FIELD("u8 twice", 17, 1, 0)
    FIELD("struct odd thing", 18, 3, 0)
    FIELD("char rest[]", 21, 0, 0));
static const char write_entry[] = FORMAT("sys_enter_write",
    FIELD("int __syscall_nr", 8, 4, 1)
    FIELD("unsigned int fd", 16, 8, 0)
    FIELD("const char * buf", 24, 8, 0)
    FIELD("__data_loc char[] __buf_val", 32, 4, 0));
static const char open_entry[] = FORMAT("sys_enter_openat",
    FIELD("int dfd", 8, 8, 0)
    FIELD("const char * filename", 16, 8, 0));
/* clang-format on */

static struct buffer emitted;
static uint64_t last_time, lost;

static struct error *declare(void *data __attribute__((unused)),
                             const struct sillage_description *event, uint32_t *id)
{
    *id = event->field_count;
    return NULL;
}

static bool emit(void *data __attribute__((unused)), unsigned cpu, uint32_t id, uint64_t time_ns,
                 char *payload, size_t size)
{
    assert_true(cpu == 0 && id > 0);
    buffer_free(&emitted);
    buffer_append(&emitted, payload, size);
    last_time = time_ns;
    return true;
}

static void lose(void *data __attribute__((unused)), unsigned cpu, uint64_t count)
{
    assert_int_equal(cpu, 0);
    lost += count;
}

static void prepare(struct transcoder *transcoder, const char *system, const char *format)
{
    struct kernel_layout layout = {0};

    transcoder_init(transcoder, &(struct channel_config){0},
                    &(struct event_sink){NULL, declare, emit, lose, NULL}, 1, 4096);
    assert_null(layout_parse(system, "event", format, &layout));
    assert_null(transcoder_show(transcoder, transcoder_add(transcoder, "event", &layout)));
    lost = 0;
}

#define AUTO_TRANSCODER __attribute__((cleanup(transcoder_free)))

struct mixed_record {
    uint16_t type, flags;
    int32_t tid;
    uint32_t label, values;
    uint8_t twice[2], thing[3];
    char text[3];
    uint32_t numbers[2];
    char slack[COPY_SLACK];
};
#define MIXED_SIZE offsetof(struct mixed_record, slack)

static const struct mixed_record sample = {
    .type = 7,
    .label = 3 << 16 | (21 - 12),
    .values = 8 << 16 | 24,
    .twice = {1, 2},
    .thing = {3, 4, 5},
    .text = {'a', 'b', 'c'},
    .numbers = {10, 11},
};

TEST(every_way_of_storing_a_field_is_transcoded)
{
    const struct __attribute__((packed)) {
        char label[4];
        uint16_t count;
        uint32_t values[2];
        uint8_t rest[4];
    } expected = {"abc", 2, {10, 11}, {1, 3, 4, 5}};
    AUTO_TRANSCODER struct transcoder transcoder;

    prepare(&transcoder, "driver", mixed);
    transcode(&transcoder, 0, 1, (const char *)&sample, MIXED_SIZE);
    assert_int_equal(emitted.size, sizeof expected);
    assert_memory_equal(emitted.data, &expected, sizeof expected);
}

TEST(fields_that_leave_their_record_are_empty)
{
    struct mixed_record record = sample;
    AUTO_TRANSCODER struct transcoder transcoder;

    prepare(&transcoder, "driver", mixed);
    record.label = record.values = UINT32_MAX;
    transcode(&transcoder, 0, 1, (const char *)&record, MIXED_SIZE);
    assert_int_equal(emitted.size, 7);
    assert_memory_equal(emitted.data, "\0\0\0\1\3\4\5", 7);
}

TEST(short_and_unknown_records_are_counted_as_lost)
{
    struct mixed_record record = sample;
    AUTO_TRANSCODER struct transcoder transcoder;

    prepare(&transcoder, "driver", mixed);
    transcode(&transcoder, 0, 1, (const char *)&record, 20);
    record.type = 8;
    transcode(&transcoder, 0, 1, (const char *)&record, MIXED_SIZE);
    assert_int_equal(lost, 2);
}

TEST(time_never_goes_back)
{
    AUTO_TRANSCODER struct transcoder transcoder;

    prepare(&transcoder, "driver", mixed);
    transcode(&transcoder, 0, 100, (const char *)&sample, MIXED_SIZE);
    transcode(&transcoder, 0, 99, (const char *)&sample, MIXED_SIZE);
    assert_int_equal(last_time, 100);
}

TEST(written_bytes_have_no_field)
{
    AUTO_LAYOUT struct kernel_layout layout = {0};

    assert_null(layout_parse(SYSCALL_SYSTEM, "sys_enter_write", write_entry, &layout));
    assert_int_equal(layout.fields.count, 2);
    assert_int_equal(layout_find(&layout, "fd")->shown.size, 4);
    assert_int_equal(layout_find(&layout, "buf")->shown.flags, SILLAGE_FIELD_HEX);
}

TEST(a_path_that_the_kernel_lacks_cannot_be_filtered)
{
    const char *text = "filename == \"/etc/*\"";
    AUTO_LAYOUT struct kernel_layout layout = {0};
    AUTO(filter_node_free) struct filter_node *tree = NULL;
    AUTO_BUFFER struct buffer out = {0};
    const struct filter_node *absent;

    assert_null(layout_parse(SYSCALL_SYSTEM, "sys_enter_openat", open_entry, &layout));
    assert_null(filter_parse(text, &tree));

    AUTO(error_free) struct error *error = condition_translate(text, tree, &layout, &out, &absent);

    assert_non_null(error);
    assert_non_null(strstr(error->cause, "event probes"));
}

TEST(events_take_lttngs_names)
{
    static const char *const rows[][3] = {
        {"irq", "irq_handler_entry", "irq_handler_entry"},
        {"irq", "softirq_raise", "irq_softirq_raise"},
        {"irq_vectors", "local_timer_entry", "x86_irq_vectors_local_timer_entry"},
        {"timer", "hrtimer_start", "timer_hrtimer_start"},
        {"timer", "timer_start", "timer_start"},
        {"kmem", "mm_page_alloc", "kmem_mm_page_alloc"},
        {"kmem", "kmem_cache_free", "kmem_cache_free"},
        {"power", "cpu_frequency", "power_cpu_frequency"},
        {"net", "netif_receive_skb", "net_if_receive_skb"},
        {"syscalls", "sys_exit_read", "syscall_exit_read"},
    };

    for (size_t at = 0; at < COUNT_OF(rows); at++) {
        AUTO_FREE char *name = rename_event(rows[at][0], rows[at][1]);

        assert_string_equal(name, rows[at][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_storing_a_field_is_transcoded),
        cmocka_unit_test(fields_that_leave_their_record_are_empty),
        cmocka_unit_test(short_and_unknown_records_are_counted_as_lost),
        cmocka_unit_test(time_never_goes_back),
        cmocka_unit_test(written_bytes_have_no_field),
        cmocka_unit_test(a_path_that_the_kernel_lacks_cannot_be_filtered),
        cmocka_unit_test(events_take_lttngs_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
