// names.cpp: C++ names, and a call through the PLT.
#include <cstdio>

namespace shapes
{
__attribute__((noipa)) int area(int side)
{
    return side * side;
}

__attribute__((noipa)) int area(int width, int height)
{
    return width * height;
}
} // namespace shapes

int main()
{
    std::puts(shapes::area(2) == shapes::area(1, 4) ? "same" : "different");
}
