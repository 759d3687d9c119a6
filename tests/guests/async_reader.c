/* Reads a pipe's worth of a file by Linux AIO between two stretches of work, and forks after. */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

unsigned char before, bytes[4];

int main(int argc, char **argv)
{
    aio_context_t context = 0;
    struct iocb request = {.aio_lio_opcode = IOCB_CMD_PREAD,
                           .aio_fildes = (unsigned)open(argv[0], O_RDONLY),
                           .aio_buf = (unsigned long)bytes,
                           .aio_nbytes = sizeof bytes};
    struct io_event done;
    *(volatile unsigned char *)&before = (unsigned char)argc;
    if (syscall(SYS_io_setup, 1, &context) != 0)
        return 77;
    if (syscall(SYS_io_submit, context, 1, (struct iocb *[]){&request}) != 1 ||
        syscall(SYS_io_getevents, context, 1, 1, &done, NULL) != 1)
        return 1;
    if (fork() == 0)
        execl("/bin/true", "true", NULL);
    wait(NULL);
    printf("%.3s\n", bytes + 1);
    return 0;
}
