// An exec is refused as the kernel would refuse it, and a running program cannot be written.
// NOLINTBEGIN(clang-analyzer-unix.Vfork): what a vfork child does is under test
#include "scenes.h"
#include <elf.h>

static char *const arguments[] = {"x", NULL};

// The errno, or 0 if it ran. Kernels differ, so results are printed, for comparing with a native
// run.
static void try_exec(const char *what, int directory, const char *path, int flags)
{
    pid_t child = fork();
    if (child == 0)
        _exit(syscall(SYS_execveat, directory, path, arguments, environ, flags) == 0 ? 200 : errno);
    printf("%s: %d\n", what, wait_for(child));
    fflush(stdout);
}

static void write_file(const char *path, const char *text)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0755);
    REQUIRE(write(file, text, strlen(text)) > 0 && close(file) == 0);
}

static void name_interpreter(const char *program, const char *name)
{
    Elf64_Ehdr header;
    Elf64_Phdr segment = {0};
    int file = open(program, O_RDWR);
    REQUIRE(read(file, &header, sizeof header) > 0);
    while (segment.p_type != PT_INTERP)
        REQUIRE(read(file, &segment, sizeof segment) > 0);
    REQUIRE(pwrite(file, name, strlen(name) + 1, (off_t)segment.p_offset) > 0 && close(file) == 0);
}

static void check_running_program(void)
{
    char link[32], target[4096] = "";
    int ends[2];
    copy_file("/bin/cat", "running");
    REQUIRE(pipe2(ends, O_CLOEXEC) == 0);
    pid_t child = vfork();
    if (child == 0 && dup2(ends[0], 0) == 0)
        _exit(execl("./running", "cat", NULL));
    snprintf(link, sizeof link, "/proc/%d", child);
    int folder = open(link, O_RDONLY);
    for (int i = 0; i < 5000 && strcmp(basename(target), "running") != 0; i++, usleep(1000))
        REQUIRE(readlinkat(folder, "exe", memset(target, 0, sizeof target), sizeof target - 1) > 0);
    await_state(child, 'S');
    check("another process's link", strcmp(basename(target), "running") == 0);
    check("its file is busy",
          open("running", O_WRONLY) < 0 && errno == ETXTBSY && truncate("running", 0) < 0);
    close(ends[1]);
    check("until it ends", wait_for(child) == 0 && open("running", O_WRONLY) >= 0);
}

int main(void)
{
    enum { CHECK_ONLY = 0x10000 };
    copy_file("/bin/true", "program");
    write_file("script", "#!./program\n");
    try_exec("a check", AT_FDCWD, "program", CHECK_ONLY);
    try_exec("a check of a folder", AT_FDCWD, ".", CHECK_ONLY);
    try_exec("an unknown flag", AT_FDCWD, "program", 1);
    try_exec("a script by descriptor", open("script", O_RDONLY), "", AT_EMPTY_PATH);
    try_exec("one that closes on exec", open("script", O_RDONLY | O_CLOEXEC), "", AT_EMPTY_PATH);
    try_exec("by O_PATH", open("program", O_PATH), "", AT_EMPTY_PATH);

    int writer = open("program", O_WRONLY);
    try_exec("a busy file", AT_FDCWD, "program", 0);
    try_exec("a busy interpreter", AT_FDCWD, "script", 0);
    close(writer);

    name_interpreter("program", "./loader");
    write_file("loader", "short");
    try_exec("a loader cut short", AT_FDCWD, "program", 0);
    write_file("loader",
               "This text is longer than the header of an ELF file, but it is not one at all.");
    try_exec("a loader that is no ELF file", AT_FDCWD, "program", 0);

    check("its own file is busy", open("/proc/self/exe", O_RDWR) < 0 && errno == ETXTBSY);
    check_running_program();
}
// NOLINTEND(clang-analyzer-unix.Vfork)
