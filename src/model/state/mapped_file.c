/* mapped_file.c: check a file against what the trace says of it, and read from it. */
#include "model/state/mapped_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* The time of the last write can be set back, as by cp -p; that of the last change of any kind
 * cannot. */
static bool is_unchanged(const struct spaces *spaces, const struct map_change *change,
                         const struct stat *file)
{
    return S_ISREG(file->st_mode) && (uint64_t)file->st_size == change->file_size &&
           nanoseconds(file->st_mtim) == change->file_time &&
           nanoseconds(file->st_ctim) <= spaces->view->summary->start_time + change->time &&
           (!change->object.inode || file->st_ino == change->object.inode);
}

static bool is_on_disk(const struct spaces *spaces, const struct map_change *change)
{
    struct stat file;
    return stat(change->path, &file) == 0 && is_unchanged(spaces, change, &file);
}

size_t mapped_file_read(const struct spaces *spaces, const struct map_change *change,
                        struct span span, uint8_t *bytes)
{
    uint64_t offset = change->offset + span.start - change->at.span.start;
    uint64_t mapped = page_above(change->file_size); /* the last page ends in zeros */
    if (offset >= mapped || !is_on_disk(spaces, change))
        return 0;
    int descriptor = open(change->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    size_t size = MIN(span_size(span), mapped - offset);
    struct stat file;
    memset(bytes, 0, size);
    bool is_read = descriptor >= 0 && pread(descriptor, bytes, size, (off_t)offset) >= 0 &&
                   fstat(descriptor, &file) == 0 && is_unchanged(spaces, change, &file);
    if (descriptor >= 0)
        close(descriptor);
    return is_read ? size : 0;
}

/* A build id is not worked out anew when a file is edited. So it vouches only for code, without
 * which a debugger cannot work, or where the trace has nothing better. */
size_t mapped_file_read_constant(const struct spaces *spaces, const struct modules *modules,
                                 struct spot spot, uint8_t *bytes)
{
    const struct loaded_module *owner = modules_find(modules, spot.when, spot.span.start);
    struct origin origin = spot_origin(spaces, &spot);
    const struct map_change *change = origin.change;
    if (!owner || !owner->segments || origin_has_aliases(spaces, origin))
        return 0;
    if (change ? change->content != FF_MAP_FILE || change->file_size != owner->segments->file_size
               : !spaces_are_partial(spaces))
        return 0;
    struct span code = {owner->code->start, owner->code->end};
    bool is_copy = symbolizer_module_copy(modules->symbols, owner->module);
    if ((change && !is_copy && !span_covers(code, spot.span) && !is_on_disk(spaces, change)) ||
        spot_may_be_patched(spaces, spot, change ? change->at.when : 0))
        return 0;
    return segments_read_constant(owner->segments, spot.span.start - owner->bias, bytes,
                                  span_size(spot.span));
}
