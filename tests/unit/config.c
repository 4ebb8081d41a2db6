#include "unit.h"

#include "config/config_shape.h"
#include "config/refusal.h"

static struct session_config *example(const char *name)
{
    struct session_config *config = NEW(struct session_config);
    struct channel_config *channel = VECTOR_ADD(&config->channels);

    config->name = copy_string(name);
    config->output = copy_string("/traces");
    config->rotate_every_bytes = UINT64_MAX;
    *channel = channel_config_default(SESSION_NORMAL, DOMAIN_USER, false);
    channel->name = copy_string(name);
    channel->blocking_timeout_us = BLOCK_FOREVER;
    *VECTOR_ADD(&channel->contexts) = copy_string("vpid");
    *VECTOR_ADD(&channel->rules) = (struct rule_config){
        .name = copy_string("app:*"), .level_match = LEVEL_EXACTLY, .level = 4, .enabled = true};
    *VECTOR_ADD(&channel->rules.items[0].exclusions) = copy_string("app:noise");
    config->trackers[DOMAIN_KERNEL][TRACKED_VGID].restricted = true;
    VECTOR_ADD(&config->trackers[DOMAIN_KERNEL][TRACKED_VGID].values)->id = UINT32_MAX;
    return config;
}

static int refusal(struct error *error)
{
    int code = error ? error->code : 0;

    error_free(error);
    return code;
}

TEST(every_byte_of_a_name_survives_json)
{
    for (int byte = 1; byte < 256; byte++) {
        char name[] = {'a', (char)(byte == '/' ? 'b' : byte), 0};
        AUTO(session_config_free) struct session_config *config = example(name), *read = NULL;
        AUTO(session_config_free) struct session_config *copy = session_config_copy(config);
        AUTO_JSON struct json_object *written = session_config_to_json(copy);
        AUTO_JSON struct json_object *parsed =
            json_tokener_parse(json_object_to_json_string(written));

        assert_null(session_config_from_json(parsed, &read));
        assert_string_equal(read->name, name);
        assert_null(session_config_check_change(config, read));
        assert_true(rule_config_same(config->channels.items->rules.items,
                                     read->channels.items->rules.items));
        assert_true(read->rotate_every_bytes == UINT64_MAX);
        assert_true(read->trackers[DOMAIN_KERNEL][TRACKED_VGID].values.items->id == UINT32_MAX);
    }
}

TEST(malformed_json_is_refused)
{
    static const char *const texts[] = {
        "[]",
        "{\"version\":2,\"name\":\"a\"}",
        "{\"version\":1}",
        "{\"version\":1,\"name\":\"a\\u0000b\"}",
        "{\"version\":1,\"name\":\"a\",\"mode\":\"other\"}",
        "{\"version\":1,\"name\":\"a\",\"owner_uid\":-1}",
        "{\"version\":1,\"name\":\"a\",\"channels\":[null]}",
        "{\"version\":1,\"name\":\"a\",\"channels\":[{}]}",
    };

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        AUTO_JSON struct json_object *json = json_tokener_parse(texts[i]);
        struct session_config *config = NULL;
        AUTO(error_free) struct error *error = session_config_from_json(json, &config);

        assert_non_null(error);
        assert_null(config);
    }
}

TEST(names_cannot_leave_a_folder)
{
    static const char *const names[] = {"", ".", "..", "../a", "a/b", "/a"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO(session_config_free) struct session_config *config = example(names[i]);

        assert_int_equal(refusal(session_config_check(config)), REFUSED_NAME);
        free(config->name);
        config->name = copy_string("good");
        assert_int_equal(refusal(session_config_check(config)), REFUSED_NAME);
    }
}

TEST(a_ring_that_would_overflow_its_size_is_refused)
{
    AUTO(session_config_free) struct session_config *config = example("a");

    config->channels.items->block_count = UINT64_C(1) << 63;
    assert_int_equal(refusal(session_config_check(config)), REFUSED_LIMIT);
}

TEST(a_channel_keeps_its_attributes)
{
    AUTO(session_config_free) struct session_config *before = example("a"), *after = example("a");

    after->channels.items->enabled = false;
    assert_int_equal(refusal(session_config_check_change(before, after)), 0);
    after->channels.items->block_size *= 2;
    assert_int_equal(refusal(session_config_check_change(before, after)), REFUSED_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_byte_of_a_name_survives_json),
        cmocka_unit_test(malformed_json_is_refused),
        cmocka_unit_test(names_cannot_leave_a_folder),
        cmocka_unit_test(a_ring_that_would_overflow_its_size_is_refused),
        cmocka_unit_test(a_channel_keeps_its_attributes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
