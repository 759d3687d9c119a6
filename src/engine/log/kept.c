#include "engine/log/kept.h"

#include "engine/log/inputs.h"
#include "engine/log/log.h"
#include "engine/log/messages.h"

#include <elf.h>
#include <string.h>
#include <sys/stat.h>

#define KEPT_WHOLE_UP_TO ((uint64_t)1 << 30) /* of a larger file, only what is mapped */

static uint64_t identify(const struct stat *facts)
{
    const uint64_t fields[] = {facts->st_dev,         facts->st_ino,          facts->st_size,
                               facts->st_mtim.tv_sec, facts->st_mtim.tv_nsec, facts->st_ctim.tv_sec,
                               facts->st_ctim.tv_nsec};
    uint64_t id = 0;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        id = input_mix(id, fields[i]);
    return id;
}

/* The channel remembers recent keys. It forgets some, and the recorder drops what comes twice. */
static uint64_t *memo_of(uint64_t key)
{
    return &engine.channel->kept[key % COUNT_OF(engine.channel->kept)];
}

static bool keep_range(int file, struct message_kept head, uint64_t start, uint64_t end,
                       const char *path)
{
    static struct {
        struct message_kept head;
        uint8_t bytes[KEPT_PIECE_SIZE + PATH_MAX];
    } message; /* too large for the stack; one thread has the turn */
    uint64_t key = input_mix(input_mix(head.id, start), end);
    if (__atomic_load_n(memo_of(key), __ATOMIC_ACQUIRE) == key)
        return true;
    for (head.piece = start / KEPT_PIECE_SIZE; head.piece * KEPT_PIECE_SIZE < end; head.piece++) {
        size_t size = kept_piece_size(head.size, head.piece);
        if (raw_syscall(SYS_pread64, file, message.bytes, size, head.piece * KEPT_PIECE_SIZE) !=
            (long)size)
            return false;
        message.head = head;
        uint8_t *last = mempcpy(message.bytes + size, path, strlen(path));
        message_send(MESSAGE_KEPT, &message, (size_t)(last - (uint8_t *)&message));
    }
    __atomic_store_n(memo_of(key), key, __ATOMIC_RELEASE);
    return true;
}

bool kept_log_mapping(struct thread *thread, uint64_t address, uint64_t size, int file,
                      uint64_t offset, const char *path)
{
    struct stat facts = {0};
    char magic[SELFMAG] = "";
    if (raw_syscall(SYS_fstat, file, &facts) != 0 || !S_ISREG(facts.st_mode) ||
        raw_syscall(SYS_pread64, file, magic, sizeof magic, 0) != sizeof magic ||
        memcmp(magic, ELFMAG, SELFMAG) != 0)
        return false;
    struct message_kept head = {.id = identify(&facts), .size = (uint64_t)facts.st_size};
    uint64_t end = offset + size < head.size ? offset + size : head.size;
    bool is_whole = head.size <= KEPT_WHOLE_UP_TO;
    if (!keep_range(file, head, is_whole ? 0 : offset, is_whole ? head.size : end, path))
        return false;
    LOG_EVENT(thread, INPUT_ZERO, address, size);
    if (offset < end)
        LOG_EVENT(thread, INPUT_FILE, address, end - offset, head.id, offset);
    return true;
}
