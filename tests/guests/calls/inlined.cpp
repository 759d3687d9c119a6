// Calls itself through inlined functions, templates, a lambda, a signal handler and a thread.
#include <algorithm>
#include <csignal>
#include <thread>
#include <vector>

static volatile long total;

extern "C" __attribute__((noinline)) void probe(long value)
{
    total = total + value;
    asm volatile("" ::: "memory");
}

namespace box
{
template <typename T> static inline void twice(T value)
{
    probe(value);
    probe(value + 1);
    total = total + 1;
}
} // namespace box

static inline void outer(long value)
{
    box::twice(value * 3);
    total = total + 2;
}

static void handle(int number)
{
    outer(number);
}

int main(int argc, char **)
{
    std::vector<int> numbers = {argc + 2, argc, argc + 1};
    std::sort(numbers.begin(), numbers.end(), [](int a, int b) {
        outer(a);
        return a < b;
    });
    std::signal(SIGILL, [](int number) {
        handle(number);
        std::_Exit(0);
    });
    std::thread([&] { outer(numbers[0]); }).join();
    __builtin_trap();
}
