/* Pages that the kernel may drop at any time, and the vDSO's getrandom, which keeps its state
 * there. */
#include "digest.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>

typedef ssize_t vdso_getrandom(void *bytes, size_t size, unsigned flags, void *state,
                               size_t state_size);

int main(void)
{
    struct {
        uint32_t state_size, protection, flags, reserved[13];
    } asks;
    uint8_t bytes[300];
    vdso_getrandom *draw =
        (vdso_getrandom *)dlsym(dlopen("linux-vdso.so.1", RTLD_LAZY), "__vdso_getrandom");
    fold(nanoseconds());
    if (!draw || draw(NULL, 0, 0, &asks, ~0UL) != 0) /* before Linux 6.11 */
        return finish();
    uint64_t *state = mmap(NULL, PAGE, (int)asks.protection, (int)asks.flags, -1, 0);
    for (int i = 0; i < 3; i++) {
        REQUIRE(draw(bytes, sizeof bytes, 0, state, asks.state_size) == sizeof bytes);
        fold_bytes(bytes, sizeof bytes);
        madvise(state, PAGE, MADV_PAGEOUT);
    }
    int status;
    state[PAGE / sizeof *state - 1] = 1;
    if (fork() == 0)
        _exit((int)state[PAGE / sizeof *state - 1]);
    REQUIRE(wait(&status) > 0 && status == 0);
    return finish();
}
