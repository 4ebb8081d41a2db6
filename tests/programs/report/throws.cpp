namespace shop
{

template <typename Item> struct Basket {
    static void add(Item item)
    {
        if (item % 2)
            throw item;
    }
};

static void fill(int item)
{
    Basket<int>::add(item);
}

static void attempt(int item)
{
    try {
        fill(item);
    } catch (int) {
    }
}

} // namespace shop

int main()
{
    for (int item = 0; item < 10; item++)
        shop::attempt(item);
}
