// flags: -shared -fPIC
/* A library that says where its code and its variable are. */
static volatile int uses;

void *use(void)
{
    uses++;
    return (void *)&uses;
}
