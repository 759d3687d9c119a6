#include "engine/run/syscall/async.h"

#include "engine/run/memory/contents.h"
#include "engine/run/syscall/files.h"
#include "engine/run/syscall/requests.h"

#include <linux/aio_abi.h>
#include <linux/io_uring.h>

/* ---- AIO ---- */

/* The kernel maps a ring of completions at the address that names the context. */
static void follow_aio_ring(struct thread *thread, uint64_t context, bool is_new)
{
    uint32_t id_and_count[2];
    struct area ring;
    if (is_new && guest_read(id_and_count, context, sizeof id_and_count))
        contents_share(
            thread, context, (id_and_count[1] + 1) * sizeof(struct io_event),
            (struct object){DEVICE_AIO, context | (uint64_t)thread->process->image << 47}, true);
    else if (!is_new && areas_find(context, UINT64_MAX, &ring) && ring.object.device == DEVICE_AIO)
        contents_unmap(thread, ring.start, ring.end);
}

static void begin_aio(struct thread *thread, uint64_t context, uint64_t address)
{
    static const long equivalents[] = {
        [IOCB_CMD_PREAD] = SYS_read,   [IOCB_CMD_PWRITE] = SYS_write, [IOCB_CMD_FSYNC] = SYS_fsync,
        [IOCB_CMD_FDSYNC] = SYS_fsync, [IOCB_CMD_POLL] = SYS_fsync,   [IOCB_CMD_PREADV] = SYS_readv,
        [IOCB_CMD_PWRITEV] = SYS_write};
    struct iocb request;
    if (!guest_read(&request, address, sizeof request) ||
        request.aio_lio_opcode >= COUNT_OF(equivalents))
        return;
    requests_begin(thread, (struct request_name){context, address},
                   equivalents[request.aio_lio_opcode],
                   (const uint64_t[6]){request.aio_fildes, request.aio_buf, request.aio_nbytes});
}

static void after_aio(struct thread *thread, long number, const uint64_t *arguments, uint64_t count)
{
    uint64_t context = arguments[0], address;
    struct io_event event;
    if (number == SYS_io_setup && guest_read(&context, arguments[1], sizeof context))
        follow_aio_ring(thread, context, true);
    if (number == SYS_io_destroy) {
        requests_complete_all(thread, context);
        follow_aio_ring(thread, context, false);
    }
    for (uint64_t i = 0; i < count; i++) {
        if (number != SYS_io_submit) {
            if (guest_read(&event, arguments[3] + i * sizeof event, sizeof event))
                requests_complete(thread, (struct request_name){context, event.obj});
        } else if (guest_read(&address, arguments[2] + i * sizeof address, sizeof address)) {
            begin_aio(thread, context, address);
        }
    }
}

/* ---- io_uring ---- */

enum { SETUP_NO_INDEX_ARRAY = 1 << 16 };

/* Other flags let the kernel take requests with no system call, or change the rings' layout. */
#define FOLLOWED_SETUP_FLAGS                                                                       \
    (IORING_SETUP_IOPOLL | IORING_SETUP_CQSIZE | IORING_SETUP_CLAMP | IORING_SETUP_ATTACH_WQ |     \
     IORING_SETUP_R_DISABLED | IORING_SETUP_SUBMIT_ALL | IORING_SETUP_COOP_TASKRUN |               \
     IORING_SETUP_TASKRUN_FLAG | IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN |         \
     SETUP_NO_INDEX_ARRAY)

/* The latest ones. */
static struct ring {
    struct object object;
    struct io_uring_params layout;
    uint32_t requests_seen, completions_seen;
} rings[64];
static size_t ring_count;

static bool name_file(int descriptor, struct object *object)
{
    struct stat facts = {0};
    if (raw_syscall(SYS_fstat, descriptor, &facts) != 0)
        return false;
    *object = object_of_file(&facts);
    return true;
}

static struct ring *find_ring(struct object object)
{
    for (size_t i = 0; i < COUNT_OF(rings); i++)
        if (is_same_object(rings[i].object, object))
            return &rings[i];
    return NULL;
}

/* Before Linux 5.12 all rings have one inode, and cannot be told apart. */
static void add_ring(struct thread *thread, int descriptor, uint64_t layout)
{
    struct ring ring = {0};
    files_distrust_descriptors();
    if (name_file(descriptor, &ring.object) && !find_ring(ring.object) &&
        guest_read(&ring.layout, layout, sizeof ring.layout) &&
        !(ring.layout.flags & ~FOLLOWED_SETUP_FLAGS))
        rings[ring_count++ % COUNT_OF(rings)] = ring;
    else
        requests_give_up(thread);
}

/* Where the program has mapped that part of the ring, or 0. */
static uint64_t address_in(const struct ring *ring, uint64_t offset)
{
    FOR_AREAS (part, 0, UINT64_MAX)
        if (is_same_object(part.object, ring->object) && offset - part.offset < area_size(&part))
            return part.start + offset - part.offset;
    return 0;
}

/* The system call that writes what the request does, or -1. */
static long equivalent_of(const struct io_uring_sqe *request, uint64_t arguments[6])
{
    arguments[0] = request->flags & IOSQE_FIXED_FILE ? UINT64_MAX : (uint64_t)request->fd;
    arguments[1] = request->addr;
    arguments[2] = request->len;
    if (request->flags & IOSQE_BUFFER_SELECT)
        return -1;
    switch (request->opcode) {
    case IORING_OP_READ:
    case IORING_OP_READ_FIXED:
    case IORING_OP_RECV:
        return SYS_read;
    case IORING_OP_READV:
        return SYS_readv;
    case IORING_OP_RECVMSG:
        return SYS_recvmsg;
    case IORING_OP_ACCEPT:
        arguments[2] = request->addr2;
        return SYS_accept;
    case IORING_OP_STATX:
        arguments[4] = request->addr2;
        return SYS_statx;
    case IORING_OP_WRITE:
    case IORING_OP_WRITE_FIXED:
    case IORING_OP_WRITEV:
    case IORING_OP_SPLICE:
    case IORING_OP_FALLOCATE:
        return SYS_write;
    case IORING_OP_MADVISE:
    case IORING_OP_FILES_UPDATE:
    case IORING_OP_GETXATTR:
    case IORING_OP_FGETXATTR:
    case IORING_OP_URING_CMD:
        return -1;
    default:
        return request->opcode <= IORING_OP_SENDMSG_ZC ? SYS_fsync : -1;
    }
}

/* Takes in all that is queued, since a later call may submit what this one leaves. */
static bool begin_queued(struct thread *thread, struct ring *ring)
{
    const struct io_uring_params *layout = &ring->layout;
    uint64_t queue = address_in(ring, IORING_OFF_SQ_RING),
             requests = address_in(ring, IORING_OFF_SQES);
    uint32_t tail;
    if (!queue || !requests || !guest_read(&tail, queue + layout->sq_off.tail, sizeof tail) ||
        tail - ring->requests_seen > layout->sq_entries)
        return false;
    for (; ring->requests_seen != tail; ring->requests_seen++) {
        uint32_t index = ring->requests_seen & (layout->sq_entries - 1);
        struct io_uring_sqe request;
        uint64_t arguments[6] = {0};
        if ((!(layout->flags & SETUP_NO_INDEX_ARRAY) &&
             !guest_read(&index, queue + layout->sq_off.array + index * sizeof index,
                         sizeof index)) ||
            !guest_read(&request, requests + index * sizeof request, sizeof request))
            return false;
        long number = equivalent_of(&request, arguments);
        requests_begin(thread, (struct request_name){ring->object.inode, request.user_data}, number,
                       arguments);
    }
    return true;
}

/* A completion that was overwritten before this saw it leaves its request marked. */
static void complete_finished(struct thread *thread, struct ring *ring)
{
    const struct io_uring_params *layout = &ring->layout;
    uint64_t queue = address_in(ring, IORING_OFF_CQ_RING);
    uint32_t tail;
    if (!queue) /* both rings are in one mapping */
        queue = address_in(ring, IORING_OFF_SQ_RING);
    if (!queue || !guest_read(&tail, queue + layout->cq_off.tail, sizeof tail))
        return;
    if (tail - ring->completions_seen > layout->cq_entries)
        ring->completions_seen = tail - layout->cq_entries;
    for (struct io_uring_cqe done; ring->completions_seen != tail; ring->completions_seen++) {
        uint32_t index = ring->completions_seen & (layout->cq_entries - 1);
        if (guest_read(&done, queue + layout->cq_off.cqes + index * sizeof done, sizeof done) &&
            !(done.flags & IORING_CQE_F_MORE))
            requests_complete(thread, (struct request_name){ring->object.inode, done.user_data});
    }
}

/* The program can see a completion without any system call, so each call looks for them. */
static void complete_all_finished(struct thread *thread)
{
    for (size_t i = 0; i < ring_count && i < COUNT_OF(rings); i++)
        complete_finished(thread, &rings[i]);
}

void async_before(struct thread *thread, long number, const uint64_t *arguments)
{
    if (number != SYS_io_uring_enter)
        return;
    struct object object;
    bool is_registered = arguments[3] & IORING_ENTER_REGISTERED_RING;
    if (!(uint32_t)arguments[1] || (!is_registered && !name_file((int)arguments[0], &object)))
        return;
    contents_lock(thread);
    complete_all_finished(thread);
    struct ring *ring = is_registered ? NULL : find_ring(object);
    if (!ring || !begin_queued(thread, ring))
        requests_give_up(thread);
    contents_unlock();
}

void async_after(struct thread *thread, long number, const uint64_t *arguments, long result)
{
    bool is_aio = result >= 0 && ((number >= SYS_io_setup && number <= SYS_io_submit) ||
                                  number == SYS_io_pgetevents);
    bool is_new_ring = result >= 0 && number == SYS_io_uring_setup;
    if (!is_aio && !is_new_ring && !(ring_count && requests_are_pending()))
        return;
    contents_lock(thread);
    if (is_aio)
        after_aio(thread, number, arguments, (uint64_t)result);
    if (is_new_ring)
        add_ring(thread, (int)result, arguments[1]);
    complete_all_finished(thread);
    contents_unlock();
}
