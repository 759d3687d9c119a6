/* Runs one library's code at many addresses: again after unloading it, in two namespaces at once,
 * and in relatives that load it before and after a fork. Prints each use as `pid function
 * variable`.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *path;

static void use(void *library)
{
    void *(*function)(void) = library ? dlsym(library, "use") : NULL;
    if (!function)
        exit(1);
    dprintf(STDOUT_FILENO, "%d %p %p\n", getpid(), (void *)function, function());
}

/* Leaves no hole where the library was, so that it lands elsewhere next time. */
static void use_once(size_t spacers)
{
    for (size_t i = 0; i < spacers; i++)
        if (mmap(NULL, 16384, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
            exit(1);
    void *library = dlopen(path, RTLD_NOW);
    use(library);
    dlclose(library);
}

int main(int argc, char **argv)
{
    path = argv[argc - 1];
    int go[2];
    if (pipe(go) != 0)
        return 1;
    if (fork() == 0) {
        if (read(go[0], &(char){0}, 1) != 1)
            return 1;
        use_once(5);
        return 0;
    }
    use_once(0);
    use_once(0);
    if (write(go[1], "", 1) != 1)
        return 1;
    wait(NULL);
    use_once(3);
    void *first = dlopen(path, RTLD_NOW), *second = dlmopen(LM_ID_NEWLM, path, RTLD_NOW);
    for (int round = 0; round < 2; round++) {
        use(first);
        use(second);
    }
    if (fork() == 0) {
        use(second);
        dlclose(first);
        use_once(7);
        return 0;
    }
    wait(NULL);
    if (vfork() == 0)
        _exit(0);
    use(first);
    return 0;
}
