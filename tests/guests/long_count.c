// flags: -static
/* Runs for long, and takes no input meanwhile. */
int main(void)
{
    for (volatile long i = 0; i < 300000000; i++)
        continue;
}
