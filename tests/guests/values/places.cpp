/* What only C++ can name. It dies where all of it is alive, for debuggers to be asked. */
namespace shop
{
struct Counted {
    int uses = 1;
};
struct Named {
    const char *name = "none";
};
struct Shared {
    long mark = 0;
};
struct Item : Counted, Named, virtual Shared {
    static int made[2];
    double price = 0;
    void sell(Item &other);
};
int Item::made[2];
Item stock[2];
template <class T> struct Box {
    static T held[2];
};
template <class T> T Box<T>::held[2];
} // namespace shop

namespace
{
int *volatile nowhere;
}

__attribute__((noinline)) void shop::Item::sell(Item &other)
{
    other.price = price = 2.5;
    made[1] = uses = other.uses = 2;
    other.mark = Box<int>::held[1] = 3;
    __asm__ volatile("" : : : "memory");
    *nowhere = 0;
    __asm__ volatile("" : : "r"(this), "r"(&other));
}

int main(int argc, char **)
{
    shop::stock[argc - 1].sell(shop::stock[argc]);
}
