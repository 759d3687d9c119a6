// A thread serves its own process's page faults, and unmapping a range with holes harms nothing.
#include "scenes.h"
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>

static int faults;

static void *serve(void *unused)
{
    static _Alignas(PAGE) uint8_t source[PAGE] = {7};
    struct uffd_msg message;
    while (read(faults, &message, sizeof message) > 0)
        ioctl(faults, UFFDIO_COPY,
              &(struct uffdio_copy){
                  .dst = message.arg.pagefault.address, .src = (uintptr_t)source, .len = PAGE});
    return unused;
}

static int touch_served_pages(void)
{
    volatile uint8_t *pages = map_pages(2, PROT_READ | PROT_WRITE);
    faults = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
    if (ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) != 0)
        return 15;
    REQUIRE(ioctl(faults, UFFDIO_REGISTER,
                  &(struct uffdio_register){
                      {(uintptr_t)pages, 2 * PAGE}, UFFDIO_REGISTER_MODE_MISSING, 0}) == 0);
    start(serve, 0);
    return pages[0] + ++pages[PAGE];
}

static int unmap_low_addresses(void)
{
    REQUIRE(munmap((void *)(1L << 20), 1L << 32) == 0);
    return (int)strtod("9", NULL);
}

int main(void)
{
    check("faults served by another thread", in_child(touch_served_pages) == 15);
    check("unmapping all low addresses", in_child(unmap_low_addresses) == 9);
}
