/* Each scene leaves a value in the global of its name, by way of the C++ library. */
#include "scenes.h"

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <unistd.h>
#include <vector>

volatile long texts, thrown, looked_up, member;

/* ---- texts: constant ---- */
APART static void play_texts()
{
    std::string text = "short";
    ESCAPE(&text);
    text[2] = 'X'; // source
    ESCAPE(&text);
    text += std::string(100, '-'); // step
    ESCAPE(&text);
    std::string copy = text.substr(1); // step
    ESCAPE(&copy);
    texts = copy[1]; // step
}

/* ---- thrown: syscall ---- */
APART static void fail(long code)
{
    throw code; // step
}

APART static void play_thrown()
{
    try {
        fail(getpid()); // source
    } catch (long code) {
        thrown = code; // step
    }
}

/* ---- looked_up: syscall ---- */
APART static void play_looked_up()
{
    std::map<int, std::vector<long>> table;
    table[3] = {5, 4, 3};
    table[3].push_back(getpid()); // source
    ESCAPE(&table);
    std::sort(table[3].rbegin(), table[3].rend()); // step
    ESCAPE(&table);
    looked_up = table[3][0]; // step
}

/* ---- member: uninitialized ---- */
struct window {
    long width = 640, height = 480, border;
    APART window()
    {
    }
};

APART static void play_member()
{
    auto made = std::make_unique<window>(); // source
    ESCAPE(made.get());
    member = made->border; // step
}

/* ---- end ---- */
int main()
{
    play_texts();
    play_thrown();
    play_looked_up();
    play_member();
}
