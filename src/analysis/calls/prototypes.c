/* prototypes.c: signatures for functions that have no debug information. */
#include "analysis/calls/callee.h"

enum { MOST_PARAMETERS = 6 };

/* A buffer that is yet to be filled, or need not be text, is given as void *. */
static const struct known {
    const char *result, *names, *parameters;
} known[] = {
    {"void *", "malloc valloc pvalloc", "size_t size"},
    {"void *", "calloc", "size_t count, size_t size"},
    {"void *", "realloc", "void *ptr, size_t size"},
    {"void *", "reallocarray", "void *ptr, size_t count, size_t size"},
    {"void *", "aligned_alloc memalign", "size_t alignment, size_t size"},
    {"int", "posix_memalign", "void *memptr, size_t alignment, size_t size"},
    {"void", "free", "void *ptr"},
    /* C++'s new and delete */
    {"void *", "_Znwm _Znam", "size_t size"},
    {"void", "_ZdlPv _ZdaPv", "void *ptr"},
    {"void", "_ZdlPvm _ZdaPvm", "void *ptr, size_t size"},

    {"void *", "memcpy memmove mempcpy", "void *dest, void *src, size_t n"},
    {"void *", "memset memchr memrchr", "void *s, int c, size_t n"},
    {"int", "memcmp bcmp", "void *s1, void *s2, size_t n"},
    {"size_t", "strlen", "char *s"},
    {"size_t", "strnlen", "char *s, size_t maxlen"},
    {"int", "strcmp strcasecmp strcoll", "char *s1, char *s2"},
    {"int", "strncmp strncasecmp", "char *s1, char *s2, size_t n"},
    {"char *", "strcpy stpcpy", "void *dest, char *src"},
    {"char *", "strncpy stpncpy", "void *dest, char *src, size_t n"},
    {"char *", "strcat", "char *dest, char *src"},
    {"char *", "strncat", "char *dest, char *src, size_t n"},
    {"char *", "strchr strrchr strchrnul", "char *s, int c"},
    {"char *", "strstr strcasestr", "char *haystack, char *needle"},
    {"char *", "strpbrk strtok", "char *s, char *set"},
    {"size_t", "strspn strcspn", "char *s, char *set"},
    {"char *", "strdup", "char *s"},
    {"char *", "strndup", "char *s, size_t n"},
    {"char *", "strerror", "int errnum"},

    {"int", "atoi", "char *nptr"},
    {"long", "atol atoll", "char *nptr"},
    {"double", "atof", "char *nptr"},
    {"long", "strtol strtoll", "char *nptr, void *endptr, int base"},
    {"size_t", "strtoul strtoull", "char *nptr, void *endptr, int base"},
    {"double", "strtod", "char *nptr, void *endptr"},
    {"char *", "getenv secure_getenv", "char *name"},
    {"int", "setenv", "char *name, char *value, int overwrite"},
    {"void", "qsort", "void *base, size_t count, size_t size, void *compare"},
    {"int", "system", "char *command"},
    {"void", "exit _exit _Exit", "int status"},
    {"void", "abort", ""},
    {"int", "rand fork getpid getppid getchar", ""},
    {"double", "sin cos tan asin acos atan exp exp2 log log2 log10 sqrt floor ceil trunc rint",
     "double x"},
    {"float", "sinf cosf expf exp2f logf log2f sqrtf floorf ceilf truncf rintf", "float x"},
    {"double", "pow fmod", "double x, double y"},

    {"int", "printf scanf", "char *format"},
    {"int", "fprintf vfprintf fscanf", "void *stream, char *format"},
    {"int", "sprintf vsprintf", "void *str, char *format"},
    {"int", "snprintf vsnprintf", "void *str, size_t size, char *format"},
    {"int", "sscanf", "char *str, char *format"},
    {"int", "puts", "char *s"},
    {"void", "perror", "char *s"},
    {"int", "putchar", "int c"},
    {"int", "fputs", "char *s, void *stream"},
    {"int", "fputc putc ungetc", "int c, void *stream"},
    {"char *", "fgets", "void *s, int size, void *stream"},
    {"void *", "fopen fopen64 popen", "char *path, char *mode"},
    {"void *", "fdopen", "int fd, char *mode"},
    {"int", "fclose pclose fflush fgetc getc feof ferror fileno", "void *stream"},
    {"size_t", "fread fwrite", "void *ptr, size_t size, size_t count, void *stream"},
    {"int", "fseek fseeko", "void *stream, long offset, int whence"},

    {"int", "open open64", "char *path, int flags"},
    {"int", "openat openat64", "int dirfd, char *path, int flags"},
    {"int", "close dup fsync isatty", "int fd"},
    {"int", "dup2", "int oldfd, int newfd"},
    {"long", "read write", "int fd, void *buf, size_t count"},
    {"long", "pread pread64 pwrite pwrite64", "int fd, void *buf, size_t count, long offset"},
    {"long", "lseek lseek64", "int fd, long offset, int whence"},
    {"int", "stat stat64 lstat lstat64", "char *path, void *statbuf"},
    {"int", "fstat fstat64", "int fd, void *statbuf"},
    {"int", "access chmod mkdir", "char *path, int mode"},
    {"int", "unlink rmdir chdir remove", "char *path"},
    {"int", "rename link symlink", "char *oldpath, char *newpath"},
    {"void *", "opendir", "char *path"},
    {"void *", "mmap mmap64",
     "void *addr, size_t length, int prot, int flags, int fd, long offset"},
    {"int", "munmap", "void *addr, size_t length"},
    {"int", "mprotect", "void *addr, size_t length, int prot"},
    {"int", "execv execvp", "char *path, void *argv"},
    {"int", "execve", "char *path, void *argv, void *envp"},
    {"int", "waitpid", "int pid, void *wstatus, int options"},
    {"int", "kill", "int pid, int sig"},
    {"int", "raise", "int sig"},
    {"int", "socket", "int domain, int type, int protocol"},
    {"int", "bind connect", "int fd, void *addr, unsigned addrlen"},
    {"long", "send recv", "int fd, void *buf, size_t length, int flags"},
    {"int", "poll", "void *fds, size_t count, int timeout"},
    {"long", "time", "void *tloc"},
    {"int", "gettimeofday", "void *tv, void *tz"},
    {"int", "clock_gettime", "int clock, void *tp"},
    {"void *", "dlopen", "char *path, int flags"},
    {"void *", "dlsym", "void *handle, char *symbol"},

    {"int", "pthread_create", "void *thread, void *attr, void *start_routine, void *arg"},
    {"int", "pthread_join", "size_t thread, void *retval"},
    {"int", "pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock", "void *mutex"},
    {"int", "pthread_cond_wait", "void *cond, void *mutex"},
    {"int", "pthread_cond_signal pthread_cond_broadcast", "void *cond"},
};

static const struct type *parse_type(const char *text)
{
    g_autofree char *word = g_strndup(text, strcspn(text, " "));
    return strchr(text, '*') ? type_pointer_to(type_builtin(word)) : type_builtin(word);
}

static struct signature *parse(const struct known *row)
{
    g_auto(GStrv) texts = g_strsplit(row->parameters, ", ", MOST_PARAMETERS);
    struct declaration parameters[MOST_PARAMETERS];
    struct prototype prototype = {{.variables = parameters}, .result = parse_type(row->result)};
    for (char **text = texts; *text; text++) {
        const char *name = strrchr(*text, ' ') + 1;
        parameters[prototype.parameters.count++] =
            (struct declaration){g_intern_string(name + (*name == '*')), .type = parse_type(*text)};
    }
    return signature_new(&prototype, "");
}

struct signature *signature_of_libc(const char *symbol)
{
    g_autofree char *name = g_strndup(symbol, strcspn(symbol, "@"));
    for (const struct known *row = known; row < known + G_N_ELEMENTS(known); row++) {
        g_auto(GStrv) names = g_strsplit(row->names, " ", -1);
        if (g_strv_contains((const char *const *)names, name))
            return parse(row);
    }
    return NULL;
}

struct signature *signature_of_registers(void)
{
    return parse(
        &(struct known){"long", "", "long rdi, long rsi, long rdx, long rcx, long r8, long r9"});
}
