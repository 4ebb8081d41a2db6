// Functions whose names are far wider than a terminal, and two with Rust's kinds of name.
#include <map>
#include <string>
#include <vector>

using Index = std::map<std::string, std::vector<std::pair<std::string, int>>>;

extern "C" {
void v0() __asm__("_RNvCs1234_4shop4grow");
void legacy() __asm__("_ZN4shop15Basket$LT$T$GT$3add17h0123456789abcdefE");
}

static volatile int turns;

void v0()
{
    turns = 1;
}

void legacy()
{
    turns = 2;
}

static bool operator<(const Index &index, int limit)
{
    return static_cast<int>(index.size()) < limit;
}

static void fill_the_index(Index &index)
{
    while (index < 3)
        index[std::to_string(index.size())].emplace_back("name", 1);
}

int main()
{
    Index index;

    fill_the_index(index);
    v0();
    legacy();
}
