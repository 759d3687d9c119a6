// Calls an ifunc of its own seven times. What it resolves to is two instructions long.
static __attribute__((naked)) void chosen(void)
{
    __asm__("nop; ret");
}

static __attribute__((used)) void (*resolve(void))(void)
{
    return chosen;
}

void dispatched(void) __attribute__((ifunc("resolve")));

int main(void)
{
    for (int i = 0; i < 7; i++)
        dispatched();
}
