// What only C++ has. It is linked with a second copy of itself, built with -DSECOND.
#include <algorithm>
#include <sillage.h>
#include <stdexcept>
#include <string>
#include <vector>

inline void shared(int from)
{
    sillage_event(cxx, shared, sillage_int(from, from));
}

template <class T> struct Box {
    T value;
    void show() const
    {
        sillage_span(cxx, show);
        sillage_counter(cxx, box, value);
    }
};

void second();

#ifdef SECOND
void second()
{
    shared(2);
    Box<int>{2}.show();
}
#else
enum class Colour : uint8_t {
    red,
    green
};
static const sillage_enumerator colours[] = {sillage_label(Colour::red),
                                             sillage_label(Colour::green)};

static struct Early {
    Early()
    {
        sillage_event(cxx, constructed);
    }
    ~Early()
    {
        sillage_event(cxx, destroyed);
    }
} early;

static int fail()
{
    throw std::runtime_error("no");
}

int main()
{
    const std::vector<int> numbers = {1, 2, 3};

    shared(1);
    second();
    Box<double>{0.5}.show();
    [&] {
        sillage_event(cxx, values, sillage_string(object, std::string(20, 'a')),
                      sillage_string(temporary, std::string(20, 'b').c_str()),
                      sillage_enum(colour, Colour::green, colours),
                      sillage_array(numbers, numbers.data(), numbers.size()),
                      sillage_int(odd, std::count_if(numbers.begin(), numbers.end(),
                                                     [](int n) { return n % 2; })),
                      sillage_bool(same, std::is_same<int, long>::value));
    }();
    try {
        sillage_span(cxx, unwound);
        sillage_span(cxx, never, sillage_int(value, fail()));
    } catch (const std::exception &) {
    }
}
#endif
