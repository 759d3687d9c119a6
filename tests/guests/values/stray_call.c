/* Dies by calling where there is no code: at null, or with an argument in its own data. */
static char data[16];
static void (*volatile hook)(void);

__attribute__((noinline)) static void fire(void)
{
    /* A jump, once it is optimized. */
    hook(); // NOLINT(clang-analyzer-core.CallAndMessage)
}

int main(int argc, __attribute__((unused)) char **argv)
{
    volatile int mine = 41;
    hook = argc > 1 ? (void (*)(void))(void *)data : 0;
    mine++;
    fire();
    return mine;
}
