// flags: -O0
/* Uses the plugins that its two arguments name, one after the other. */
#include <dlfcn.h>

static void use(const char *path, const char *function, int value)
{
    void *plugin = dlopen(path, RTLD_NOW);
    ((void (*)(int))dlsym(plugin, function))(value);
    dlclose(plugin);
}

int main(int argc, char **argv)
{
    use(argv[argc - 2], "work_a", 1);
    use(argv[argc - 1], "work_b", 2);
    return 0;
}
