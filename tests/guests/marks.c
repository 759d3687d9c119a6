// Calls inside() between marks and outside() elsewhere.
#include <footfall/marks.h>
#include <stdio.h>

static volatile int counter;

__attribute__((noipa)) static void inside(void)
{
    counter++;
}

__attribute__((noipa)) static void outside(void)
{
    counter += 100;
}

int main(void)
{
    for (int round = 0; round < 3; round++) {
        outside();
        FOOTFALL_START();
        inside();
        FOOTFALL_STOP();
    }
    outside();
    printf("%d\n", counter);
    return 0;
}
