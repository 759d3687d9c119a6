/* The same as family.c for C++'s operators, one of which throws. */
#include <cstdio>
#include <cstdlib>
#include <new>

struct Small {
    char bytes[2001];
};

struct alignas(128) Aligned {
    char bytes[2048];
};

static void *volatile latest;

template <typename T> __attribute__((noipa)) static T *note(const char *name, T *block, size_t size)
{
    std::printf("%s %p %zu\n", name, static_cast<void *>(block), size);
    latest = block;
    return block;
}

__attribute__((noipa)) static void after_failure()
{
    volatile char room[4096] = {0};
    note("after_failure", std::malloc(2005 + room[0]), 2005); // after_failure
}

int main()
{
    note("single", new Small, 2001);                      // single
    note("array", new char[2002], 2002);                  // array
    note("nothrow", new (std::nothrow) char[2003], 2003); // nothrow
    note("aligned", new Aligned, 2048);                   // aligned
    delete[] note("deleted", new char[22004], 22004);     // deleted, frees deleted
    delete note("deleted_aligned", new Aligned, 2048);    // deleted_aligned, frees deleted_aligned
#ifndef MIMALLOC /* built as C, it aborts and does not throw */
    try {
        volatile size_t too_much = size_t(1) << 62;
        note("never", new char[too_much], 0);
    } catch (const std::bad_alloc &) {
        after_failure();
    }
#else
    after_failure();
#endif
}
