#include "engine/run/syscall/requests.h"

#include "engine/log/log.h"
#include "engine/run/memory/contents.h"
#include "engine/run/syscall/inquiry.h"

#define MOST_ENTRIES (1 << 16)

/* A request has one entry that stands for itself, and one for each range that it may write. */
static struct entry {
    struct request_name name;
    uint64_t address, size; /* a size of 0 marks the former */
    struct object file;     /* that it writes to */
} * entries;
static size_t entry_count;
static uint32_t given_up_in; /* the image, plus 1 */

struct beginning {
    struct thread *thread;
    struct request_name name;
};

static uint64_t current_call(const struct thread *thread)
{
    return (uint32_t)thread->registers[RAX];
}

void requests_give_up(struct thread *thread)
{
    if (given_up_in == thread->process->image + 1 || !thread->log.is_recording)
        return;
    given_up_in = thread->process->image + 1;
    log_memory_range(thread, 0, FF_ALL_MEMORY, FF_MEMORY_ASYNC_BEGIN, current_call(thread));
}

bool requests_are_pending(void)
{
    return __atomic_load_n(&entry_count, __ATOMIC_RELAXED);
}

static void add(struct thread *thread, struct entry entry)
{
    if (!entries)
        entries = map_memory(MOST_ENTRIES * sizeof *entries);
    if (entries && entry_count < MOST_ENTRIES)
        entries[entry_count++] = entry;
    else
        requests_give_up(thread);
}

static void lend(void *context, const struct syscall_range *range)
{
    const struct beginning *beginning = context;
    struct thread *thread = beginning->thread;
    add(thread,
        (struct entry){.name = beginning->name, .address = range->address, .size = range->size});
    log_memory_range(thread, range->address, range->size, FF_MEMORY_ASYNC_BEGIN,
                     current_call(thread));
}

static void change_file(struct thread *thread, struct object file)
{
    if (file.inode && object_may_be_mapped(object_hash(file)))
        contents_change_object(thread, file, 0, INT64_MAX);
}

void requests_begin(struct thread *thread, struct request_name name, long number,
                    const uint64_t *arguments)
{
    const struct syscall_row *row = syscall_row((uint64_t)number);
    struct entry entry = {.name = name};
    struct stat facts = {0};
    if (row->to.exists && raw_syscall(SYS_fstat, arguments[row->to.index], &facts) == 0 &&
        S_ISREG(facts.st_mode))
        entry.file = object_of_file(&facts);
    add(thread, entry);
    change_file(thread, entry.file);
    struct syscall_inquiry inquiry = {.number = (uint64_t)number,
                                      .arguments = arguments,
                                      .read = guest_read_for,
                                      .system = &inquiry_system,
                                      .report = lend,
                                      .context = &(struct beginning){thread, name}};
    if (!syscall_may_write(&inquiry))
        requests_give_up(thread);
}

static void end(struct thread *thread, size_t index)
{
    struct entry entry = entries[index];
    entries[index] = entries[--entry_count];
    change_file(thread, entry.file);
    log_memory_range(thread, entry.address, entry.size, FF_MEMORY_ASYNC_END, current_call(thread));
    log_memory(thread, entry.address, entry.size, FF_MEMORY_PERHAPS, current_call(thread));
}

static bool has_name(size_t index, struct request_name name)
{
    return entries[index].name.queue == name.queue && entries[index].name.tag == name.tag;
}

/* It is not known which of the requests with one name has ended, until all have. */
void requests_complete(struct thread *thread, struct request_name name)
{
    size_t requests = 0, one = 0;
    for (size_t i = 0; i < entry_count; i++) {
        if (has_name(i, name) && !entries[i].size) {
            requests++;
            one = i;
        }
    }
    if (requests > 1)
        end(thread, one);
    for (size_t i = entry_count; requests == 1 && i-- > 0;)
        if (has_name(i, name))
            end(thread, i);
}

void requests_complete_all(struct thread *thread, uint64_t queue)
{
    for (size_t i = entry_count; i-- > 0;)
        if (entries[i].name.queue == queue)
            end(thread, i);
}
