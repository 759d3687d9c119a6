/* Passes and returns what only C++ has. */
#include "passing.h"

#include <initializer_list>

namespace shop
{
enum class Size : unsigned char { Small, Large = 200 };
enum Plain { One = 1, Three = 3 };
struct Empty {
};
struct Base {
    int id;
};
struct Item : Empty, Base {
    float price;
    PASS int pass_method(Size size) const
    {
        return id + int(size);
    }
};
template <class T> struct Box {
    T held;
    Box(T value) : held(value)
    {
    }
    Box(const Box &other) : held(other.held)
    {
    }
};
} // namespace shop

struct Owner {
    const char *name;
    ~Owner()
    {
        USE(name);
    }
};
struct Holder {
    Owner owner;
};
struct Defaulted {
    int number;
    Defaulted(int given) : number(given)
    {
    }
    Defaulted(const Defaulted &) = default;
    ~Defaulted() = default;
};
struct Pinned {
    int number;
    Pinned(int given) : number(given)
    {
    }
    Pinned(const Pinned &) = delete;
};
struct Shape {
    int sides = 3;
    virtual int area()
    {
        return sides;
    }
};
struct Shared : virtual shop::Base {
    int own = 2;
};
struct Linked {
    int &target;
};

// NOLINTBEGIN(performance-unnecessary-value-param)
ECHO(size, shop::Size)
ECHO(plain, shop::Plain)
ECHO(item, shop::Item)
ECHO(box, shop::Box<long>)
ECHO(owner, Owner)
ECHO(holder, Holder)
ECHO(defaulted, Defaulted)
ECHO(shape, Shape)
ECHO(linked, Linked)
ECHO(utf16, char16_t)
ECHO(reference, const shop::Item &)
ECHO(shared, Shared &)

PASS int pass_empty(int before, shop::Empty empty, Pinned pinned, int after, int &&moved)
{
    USE(&empty);
    return before + pinned.number + after + moved;
}

PASS Owner pass_crowded(int a, int b, int c, int d, int e, Owner on_stack, const char *&text)
{
    USE(a + b + c + d + e);
    USE(text);
    return on_stack;
}
// NOLINTEND(performance-unnecessary-value-param)

template <class... Rest> PASS long pass_pack(int first, Rest... rest)
{
    long sum = first;
    for (long each : {long(rest)...})
        sum += each;
    return sum;
}

int number = 41;

int main()
{
    shop::Item item{};
    Shared shared;
    const char *text = "referred to";
    item.id = shared.id = 8;
    item.price = 1.5F;
    CALL(size, shop::Size::Large);
    CALL(plain, shop::Three);
    CALL(item, item);
    CALL(box, shop::Box<long>(6));
    CALL(owner, Owner{"mine"});
    CALL(holder, Holder{{"held"}});
    CALL(defaulted, Defaulted(4));
    CALL(shape, Shape());
    CALL(linked, Linked{number});
    CALL(utf16, u'z');
    CALL(reference, item);
    CALL(shared, shared);
    CALL(empty, 1, shop::Empty(), {2}, 3, 4);
    CALL(crowded, 1, 2, 3, 4, 5, Owner{"last"}, text);
    USE(item.pass_method(HIDE(shop::Size::Small)));
    USE(pass_pack(HIDE(1), HIDE(2L), HIDE('c')));
}
