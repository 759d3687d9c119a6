// flags: -O0
/* Maps a megabyte of the file that its argument names, and reads none of it. */
#include <fcntl.h>
#include <sys/mman.h>

const char *bytes;

static void checkpoint(void)
{
}

int main(int argc, char **argv)
{
    bytes = mmap(0, 1 << 20, PROT_READ, MAP_PRIVATE, open(argv[argc - 1], O_RDONLY), 0);
    checkpoint();
    return 0;
}
