// flags: -O0 -shared -fPIC
/* The shared library of tour.c. */
__thread int library_local = 5;
int library_calls;

int library_scale(int value)
{
    library_calls++;
    library_local += value;
    return value * 3;
}
