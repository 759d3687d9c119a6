// An exec that fails returns the kernel's error, and the process goes on with all its threads.
#include "check.h"
#include <fcntl.h>
#include <sys/syscall.h>

static int wake[2];

static void *sleeper(void *unused)
{
    (void)unused;
    char byte;
    return (void *)read(wake[0], &byte, 1);
}

static void check_error(const char *what, const char *path, const void *argv, int expected)
{
    check(what, syscall(SYS_execve, path, argv, environ) == -1 && errno == expected);
}

static const char *file_with(const char *text)
{
    int file = open("program", O_WRONLY | O_CREAT | O_TRUNC, 0700);
    REQUIRE(write(file, text, strlen(text)) >= 0);
    close(file);
    return "./program";
}

int main(void)
{
    static char huge[200000];
    char *plain[] = {"x", NULL};
    memset(huge, 'x', sizeof huge - 1);
    REQUIRE(pipe(wake) == 0);
    pthread_t thread = start(sleeper, 0);

    check_error("missing", "/no/such/program", plain, ENOENT);
    check_error("directory", "/", plain, EACCES);
    check_error("not executable", "/etc/passwd", plain, EACCES);
    check_error("bad path pointer", (char *)8, plain, EFAULT);
    check_error("bad argv pointer", "/bin/true", (char *)8, EFAULT);
    check_error("bad argument pointer", "/bin/true", (char *[]){(char *)8, NULL}, EFAULT);
    check_error("argument too long", "/bin/true", (char *[]){huge, NULL}, E2BIG);
    check_error("plain text", file_with("echo\n"), plain, ENOEXEC);
    check_error("cut ELF header", file_with("\177ELF\2\1\1"), plain, ENOEXEC);
    check_error("missing interpreter", file_with("#!/no/such/shell\n"), plain, ENOENT);
    check_error("its own interpreter", file_with("#!./program\n"), plain, ELOOP);
    check("the other thread lives", write(wake[1], "", 1) == 1 && join(thread) == 1);
}
