// Functions whose names must be demangled to be chosen, and C++'s own ways of passing arguments.
#include <string>

#include "kept.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

namespace shop
{
struct Handle {
    long number;
    KEPT ~Handle()
    {
        WORK();
    }
};

struct Cart {
    KEPT int add(int count)
    {
        return WORK(), count;
    }
    KEPT int add(const char *name, int count)
    {
        return work_done = *name, count;
    }
    KEPT std::string label(int width)
    {
        return work_done = width, std::string();
    }
    KEPT Handle swap(Handle other, int after)
    {
        return WORK(), Handle{after};
    }
};

template <typename Number> KEPT Number twice(Number number)
{
    return WORK(), 2 * number;
}
} // namespace shop

int main()
{
    shop::Cart cart;

    cart.add(1);
    cart.add("tea", 2);
    cart.label(3);
    cart.swap(shop::Handle{1}, 4);
    shop::twice(5);
    shop::twice(0.25);
}
