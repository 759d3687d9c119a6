/* As scenes.c, in C++. */
#include <cstring>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

template <typename T> static T hide(T value)
{
    __asm__ volatile("" : "+r"(value) : : "memory");
    return value;
}

#define SCENE __attribute__((noinline)) static void

SCENE erased_node()
{
    std::list<long> values(3, 1); // allocated
    auto first = values.begin();
    hide(&values)->pop_front(); // freed
    hide(&values)->push_back(2);
    *hide(&*first) = 3; // error
}

SCENE past_capacity()
{
    std::vector<int> values(5), neighbour(100); // allocated
    hide(values.data())[hide(12)] = 1;          // error
    hide(neighbour.data());
}

SCENE dangling_c_str()
{
    auto name = std::make_unique<char[]>(40); // allocated
    const char *text = hide(name.get());
    name.reset();            // freed
    hide(std::strlen(text)); // error
}

SCENE delete_of_objects()
{
    std::string *names = hide(new std::string[3]); // allocated
    delete names;                                  // error
}

SCENE free_of_new()
{
    int *value = hide(new int); // allocated
    std::free(value);           // error
}

SCENE shared_cycle()
{
    struct Node {
        std::shared_ptr<Node> next;
    };
    auto node = std::make_shared<Node>(); // allocated
    hide(node.get())->next = node;
}

int main(int, char **argv)
{
    const std::map<std::string, void (*)()> scenes = {
        {"erased_node", erased_node},       {"past_capacity", past_capacity},
        {"dangling_c_str", dangling_c_str}, {"delete_of_objects", delete_of_objects},
        {"free_of_new", free_of_new},       {"shared_cycle", shared_cycle},
    };
    scenes.at(argv[1])();
}
