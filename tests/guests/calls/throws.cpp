// Exceptions that pass through destructors and recursion, in functions with C++ names.
#define KEPT __attribute__((noipa))

static volatile int sink;

namespace box
{
template <typename T, int N> struct Guard {
    KEPT ~Guard()
    {
        sink = N;
    }
};

template <typename T> KEPT void descend(T depth)
{
    Guard<T, 2> guard;
    if (depth == 0)
        throw T();
    descend(depth - 1);
}
} // namespace box

KEPT static void after()
{
    sink = 0;
}

KEPT static void catcher()
{
    try {
        box::descend(3);
    } catch (int) {
        after();
    }
    after();
    sink = 1;
}

int main()
{
    for (int i = 0; i < 5; i++)
        catcher();
}
