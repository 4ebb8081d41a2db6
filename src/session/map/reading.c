#include "session/map/reading.h"

const char *const map_group_names[] = {"user-per-user", "user-per-process", "shared",
                                       "kernel-global", NULL};
const char *const map_operation_names[] = {"count", "sum", "histogram", NULL};

/* clang-format off */
static const struct shape key_shape = STRUCT_SHAPE(struct read_key,
    MEMBER(struct read_key, text, &string_shape),
    MEMBER(struct read_key, operation, ENUM_OF(map_operation_names)),
    MEMBER(struct read_key, is_duration, &bool_shape));

static const struct shape bucket_shape = STRUCT_SHAPE(struct read_bucket,
    MEMBER(struct read_bucket, bucket, &uint32_shape),
    MEMBER(struct read_bucket, count, &uint64_shape));

static const struct shape value_shape = STRUCT_SHAPE(struct read_value,
    MEMBER(struct read_value, key, &uint32_shape),
    MEMBER(struct read_value, part, &uint32_shape),
    MEMBER(struct read_value, value, &int64_shape),
    MEMBER(struct read_value, has_overflowed, &bool_shape),
    MEMBER(struct read_value, buckets, VECTOR_OF(&bucket_shape)));

static const struct shape group_shape = STRUCT_SHAPE(struct read_group,
    MEMBER(struct read_group, kind, ENUM_OF(map_group_names)),
    MEMBER(struct read_group, owner, &uint32_shape),
    MEMBER(struct read_group, program, &string_shape),
    MEMBER(struct read_group, values, VECTOR_OF(&value_shape)));

const struct shape map_reading_shape = STRUCT_SHAPE(struct map_reading,
    MEMBER(struct map_reading, config, &map_config_shape),
    MEMBER(struct map_reading, cpu_count, &uint32_shape),
    MEMBER(struct map_reading, keys, VECTOR_OF(&key_shape)),
    MEMBER(struct map_reading, groups, VECTOR_OF(&group_shape)),
    MEMBER(struct map_reading, without_room, &uint64_shape),
    MEMBER(struct map_reading, without_field, &uint64_shape),
    MEMBER(struct map_reading, unpaired, &uint64_shape),
    MEMBER(struct map_reading, problems, &strings_shape));
/* clang-format on */
