/* orders COUNT: emits COUNT events, of which every other one is an order, as a shop would. */
#include <sillage.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    static const char *const products[] = {"tea",    "coffee", "cocoa", "biscuits",
                                           "teapot", "kettle", "honey", "lemons"};
    const long count = argc > 1 ? atol(argv[1]) : 2;
    unsigned state = 1;

    for (long id = 0; id < count / 2; id++) {
        const int customer = rand_r(&state) % 100000, cents = rand_r(&state) % 10000;
        const char *product = products[rand_r(&state) % 8];

        sillage_event(shop, visit, sillage_int(customer, customer), sillage_int(page, cents % 50));
        sillage_event(shop, order, sillage_int(customer, customer),
                      sillage_string(product, product), sillage_int(cents, cents));
    }
    return 0;
}
