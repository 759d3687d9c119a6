/* Writes at random for millions of instructions, and prints its array at each checkpoint. */
#include <stdint.h>
#include <unistd.h>

volatile uint8_t cells[1 << 20];
volatile int early;

__attribute__((noipa)) static void checkpoint(void)
{
}

int main(void)
{
    uint64_t seed = 1;
    early = 42; /* planted */
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 500000; i++) {
            seed = seed * 6364136223846793005U + 1442695040888963407U;
            cells[seed >> 44] += (uint8_t)(seed >> 20);
        }
        checkpoint();
        if (write(STDOUT_FILENO, (const void *)cells, 1 << 14) < 0)
            return 1;
    }
    return 0;
}
