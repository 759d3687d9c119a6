#include "engine/run/process/image.h"

#include "engine/base/support.h"
#include "engine/log/messages.h"

#include <string.h>
#include <sys/prctl.h>

#define MAX_AUXV 64
#define MAX_ARGUMENTS_SIZE 16384 /* the trace keeps this much of the command line */
#define NAME_SIZE 16

struct description {
    uint64_t auxv[2 * MAX_AUXV];
    size_t auxv_count;
    char arguments[MAX_ARGUMENTS_SIZE];
    size_t arguments_size;
};

static struct description current;
static struct prctl_mm_map layout;

static void keep_arguments(struct description *description, char *const *argv)
{
    char *out = description->arguments, *end = out + MAX_ARGUMENTS_SIZE;
    for (; argv && *argv && out < end; argv++) {
        guest_read_string(out, (uint64_t)*argv, (size_t)(end - out));
        out += strlen(out) + 1;
    }
    description->arguments_size = (size_t)(out - description->arguments);
}

void image_describe(const uint64_t *auxv, size_t auxv_count, char *const *argv)
{
    current.auxv_count = auxv_count < MAX_AUXV ? auxv_count : MAX_AUXV;
    memcpy(current.auxv, auxv, current.auxv_count * 2 * sizeof *auxv);
    keep_arguments(&current, argv);
}

static uint32_t send_image(enum message_type type, ff_image_origin origin, uint32_t parent,
                           const char *const texts[3], const struct description *description)
{
    uint8_t message[sizeof(struct message_image) + sizeof *description + 2 * (size_t)PATH_MAX];
    struct message_image head = {.origin = origin,
                                 .parent = parent,
                                 .pid = (int32_t)raw_syscall(SYS_getpid),
                                 .ppid = (int32_t)raw_syscall(SYS_getppid),
                                 .time = trace_time(),
                                 .auxv_count = description->auxv_count,
                                 .watchable = shares_recorder_pids()};
    uint8_t *out = mempcpy(message, &head, sizeof head);
    out = mempcpy(out, description->auxv, description->auxv_count * 2 * sizeof(uint64_t));
    for (size_t i = 0; i < 3; i++)
        out = mempcpy(out, texts[i], strlen(texts[i]) + 1);
    out = mempcpy(out, description->arguments, description->arguments_size);
    return message_send(type, message, (size_t)(out - message));
}

void image_announce(struct process *process, ff_image_origin origin, uint32_t parent)
{
    char name[NAME_SIZE] = "";
    raw_syscall(SYS_prctl, PR_GET_NAME, name);
    process->pid = (int32_t)raw_syscall(SYS_getpid);
    process->image = UINT32_MAX;
    process->image = send_image(MESSAGE_IMAGE, origin, parent,
                                (const char *const[]){engine.executable, name, ""}, &current);
}

void image_announce_untraced(const struct process *process, const char *path, const char *why,
                             char *const *argv)
{
    struct description description = {.auxv_count = 0};
    char name[NAME_SIZE] = "";
    keep_arguments(&description, argv);
    memcpy(name, basename(path), strnlen(basename(path), sizeof name - 1));
    send_image(MESSAGE_UNTRACED, FF_IMAGE_EXEC, process->image,
               (const char *const[]){path, name, why}, &description);
}

void image_announce_child(int32_t pid)
{
    if (shares_recorder_pids())
        message_send(MESSAGE_CHILD, &pid, sizeof pid);
}

void image_set_layout(const struct prctl_mm_map *map)
{
    layout = *map;
    raw_syscall(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &layout, sizeof layout, 0);
}

void image_move_break(uint64_t start, uint64_t end)
{
    struct prctl_mm_map map = layout;
    map.start_brk = start;
    map.brk = end;
    map.auxv_size = 0;
    image_set_layout(&map);
}
