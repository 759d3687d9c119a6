// Code changes although it is mapped privately and read-only the whole time.
#include "check.h"
#include <fcntl.h>

int main(void)
{
    uint8_t bytes[6];
    int file = memfd_create("code", 0), memory = open("/proc/self/mem", O_RDWR);
    emit_return(bytes, 1);
    REQUIRE(write(file, bytes, sizeof bytes) == sizeof bytes);
    uint8_t *code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
    REQUIRE(run_code(code) == 1);

    emit_return(bytes, 2);
    REQUIRE(pwrite(memory, bytes, sizeof bytes, (off_t)code) == sizeof bytes);
    check("through /proc/self/mem", run_code(code) == 2);
    madvise(code, PAGE, MADV_DONTNEED);
    check("MADV_DONTNEED brings the file's back", run_code(code) == 1);
}
