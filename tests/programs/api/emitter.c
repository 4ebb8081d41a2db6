/* Emits events declared at run time or, given NAME FIELDS LEVEL ROLE, declares one. */
#include <assert.h>
#include <sillage/emitter.h>
#include <stdio.h>
#include <stdlib.h>

static void emit_once(const char *name, const char *fields, enum sillage_role role,
                      const union sillage_value *values, size_t count)
{
    struct sillage_emitter *emitter =
        sillage_emitter_create(name, fields, SILLAGE_NOTICE, role, NULL);

    assert(emitter && sillage_emitter_enabled(emitter));
    assert(sillage_emitter_emit(emitter, values, count + 1) == -1);
    assert(sillage_emitter_emit(emitter, values, count) == 0);
    sillage_emitter_destroy(emitter);
}

int main(int count, char **words)
{
    if (count == 5) {
        const char *problem;
        struct sillage_emitter *emitter =
            sillage_emitter_create(words[1], words[2], atoi(words[3]), atoi(words[4]), &problem);

        assert(!emitter == !!problem && !sillage_emitter_enabled(emitter));
        puts(problem ?: "accepted");
        sillage_emitter_destroy(emitter);
        return 0;
    }

    const double samples[] = {0.5, 2};
    const union sillage_value values[] = {
        {.u = 0x1FF},    {.i = -2}, {.u = 255},          {.f32 = 1.5f}, {.u = 256},
        {.string = "s"}, {.u = 2},  {.elements = "abc"}, {.u = 2},      {.elements = samples},
        {.i = -1},
    };

    emit_once("run:all",
              " byte: u8, small:i16, mask : x32, single: f32, flag: bool,\r\n\tname: string, "
              "part: text, samples: f64 [ ], state: i8 {failed = -128..-1, idle = 0x0,},",
              SILLAGE_ROLE_EVENT, values, sizeof values / sizeof *values);
    emit_once("run:job_begin", NULL, SILLAGE_ROLE_SPAN_BEGIN, NULL, 0);
    emit_once("run:level", "value: u64", SILLAGE_ROLE_COUNTER, values, 1);
    return 0;
}
