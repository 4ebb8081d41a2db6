/* Records one event with a field of each kind that a notification can carry. */
#include <math.h>
#include <sillage.h>

int main(void)
{
    static const struct sillage_enumerator signs[] = {{"minus", -1, -1}, {"plus", 1, 1}};
    static const int16_t pair[] = {-2, 3};

    sillage_event(test, typed, sillage_int(large, UINT64_MAX), sillage_int(low, INT64_MIN),
                  sillage_float(tenth, 0.1F), sillage_float(endless, -(double)INFINITY),
                  sillage_bool(truth, 1), sillage_enum(sign, -1, signs),
                  sillage_string(words, "[1]"), sillage_array(pair, pair, 2));
    return 0;
}
