/* Every macro of <sillage.h>. It is compiled both as C and as C++. */
#include <errno.h>
#include <sillage.h>
#include <stdbool.h>

enum state {
    IDLE,
    BUSY
};

static const struct sillage_enumerator states[] = {
    sillage_label(IDLE), sillage_label(BUSY), sillage_label(EINTR), {"failed", 100, 199}};

static inline int early_return(int depth)
{
    sillage_span(api, recurse, sillage_int(depth, depth));
    if (depth == 0)
        return 0;
    return early_return(depth - 1) + 1;
}

int main(void)
{
    struct {
        unsigned flag : 3;
        int delta : 5;
    } bits = {5, -3};
    const volatile int8_t tiny = -128;
    const int16_t shorts[] = {-1, 2};
    const double doubles[] = {0.5, -2};
    const char *nothing = NULL;
    char word[] = "word";
    int order = 0;

    sillage_event(api, empty);
    sillage_event(api, integers, sillage_int(tiny, tiny), sillage_int(byte, (uint8_t)255),
                  sillage_int(least, INT64_MIN), sillage_int(most, UINT64_MAX),
                  sillage_int(flag, bits.flag), sillage_int(delta, bits.delta),
                  sillage_hex(mask, 0xBEEFu), sillage_hex(address, (void *)0x1000));
    sillage_event(api, others, sillage_float(single, 1.5f), sillage_float(twice, -0.25),
                  sillage_float(wide, 3.0L), sillage_bool(yes, 256), sillage_bool(no, nothing),
                  sillage_string(literal, "a \"b\""), sillage_string(array, word),
                  sillage_string(null, nothing));
    sillage_event(api, sequences, sillage_text(text, word, 2), sillage_bytes(blob, word, 3u),
                  sillage_array(shorts, shorts, 2), sillage_array(doubles, doubles, 2),
                  sillage_text(failed, word, -1), sillage_bytes(null, nothing, 9));
    sillage_event(api, states, sillage_enum(plain, BUSY, states), sillage_enum(macro, 4, states),
                  sillage_enum(range, 150, states));
    errno = ENOENT;
    sillage_event_at(SILLAGE_WARNING, linux, errno, sillage_int(errno, errno),
                     sillage_int(first, order++), sillage_int(second, order++));
    sillage_log(SILLAGE_ERROR, api, log, "%s %d", word, errno);
    sillage_printf("plain");
    sillage_printf("%600d", 7);
    sillage_counter(api, depth, -3);
    sillage_counter(api, load, 0.75);
    early_return(1);
    sillage_span_begin(api, manual);
    sillage_span_end(api, manual, sillage_bool(ok, true));
#define FOUR(p) \
    sillage_int(p##0, 0), sillage_int(p##1, 1), sillage_int(p##2, 2), sillage_int(p##3, 3)
    sillage_event(api, widest, FOUR(a), FOUR(b), FOUR(c), FOUR(d), FOUR(e), FOUR(f), FOUR(g),
                  FOUR(h));
    return errno != ENOENT;
}
