/* Eleven lines with different numbers of stores, and a variable that an inlined function sets. */
volatile int answer, cells[64];

#define STORE(thousands)                                                                           \
    for (int i = 0; i < 1000 * (thousands); i++)                                                   \
    cells[i % 64] = i

static inline __attribute__((always_inline)) void set_answer(int value)
{
    answer = value;
}

int main(void)
{
    set_answer(7);
    STORE(23);
    STORE(29);
    STORE(20);
    STORE(27);
    STORE(21);
    STORE(30);
    STORE(25);
    STORE(22);
    STORE(28);
    STORE(24);
    STORE(26);
    set_answer(42);
    return 0;
}
