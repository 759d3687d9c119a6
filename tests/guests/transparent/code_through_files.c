// Read-only code runs in its new form after a write through any descriptor, from any process.
#include "scenes.h"

static uint8_t *code;
static pid_t owner;

static void map_anonymous(void)
{
    code = map_pages(1, PROT_READ | PROT_WRITE);
    emit_return(code, 1);
    mprotect(code, PAGE, PROT_READ | PROT_EXEC);
    owner = getpid();
    REQUIRE(run_code(code) == 1);
}

static int create_file(void)
{
    uint8_t bytes[6];
    emit_return(bytes, 1);
    unlink("code");
    int file = open("code", O_RDWR | O_CREAT, 0700);
    REQUIRE(write(file, bytes, sizeof bytes) == sizeof bytes);
    return file;
}

static void map_file(void)
{
    code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, open("code", O_RDONLY), 0);
    REQUIRE(run_code(code) == 1);
}

static int patch_owner(void)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d", owner, owner);
    return pwrite(dup(openat(open(path, O_RDONLY), "mem", O_WRONLY)), "\2", 1, (off_t)code + 1) !=
           1;
}

static int patch_file(void)
{
    return pwrite(open("code", O_WRONLY), "\2", 1, 1) != 1;
}

static int own_memory(void)
{
    map_anonymous();
    return patch_owner() ? 0 : run_code(code);
}

static int memory_by_child(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    map_anonymous();
    return in_child(patch_owner) ? 0 : run_code(code);
}

static int file_opened_later(void)
{
    close(create_file());
    map_file();
    return patch_file() ? 0 : run_code(code);
}

static int file_by_child(void)
{
    close(create_file());
    map_file();
    return in_child(patch_file) ? 0 : run_code(code);
}

static int shared_mapping_made_earlier(void)
{
    int file = create_file();
    uint8_t *alias = mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    map_file();
    emit_return(alias, 2);
    return run_code(code);
}

int main(void)
{
    check("its own memory file", in_child(own_memory) == 2);
    check("its memory file, from a child", in_child(memory_by_child) == 2);
    check("the code's file", in_child(file_opened_later) == 2);
    check("the code's file, from a child", in_child(file_by_child) == 2);
    check("a shared mapping of that file", in_child(shared_mapping_made_earlier) == 2);
}
