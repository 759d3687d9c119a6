/* native.c: turn each operation into x86-64 instructions that do as follow.c and shadow.h do.
 *
 * The code keeps the slots in rdi, the shadow in rdx, the identities in r10, and the cursor in rbx
 * and rsi. The current operation's number is in r11, and its address in r8. */
#include "analysis/check/native.h"

#include <sys/mman.h>

enum { SPACE_SIZE = 32 << 20, LONGEST_OP = 1024 /* bytes of code */ };
enum { GIVE_UP = 3, ENTRY = 16 }; /* offsets in the space */
enum { EAX, ECX };
enum condition { BELOW = 2, NOT_BELOW, EQUAL, NOT_EQUAL, ABOVE = 7, ALWAYS };

_Static_assert(sizeof(struct identity) == 1 << 5 && sizeof(struct shadow_page) == 3 * 8 &&
                   SHADOW_PAGE_SIZE == 1 << 14 && offsetof(struct shadow, cache) == 0 &&
                   offsetof(struct shadow_page, last) == 0,
               "the instructions below have these built in");

struct emitter {
    uint8_t *at;
    const uint8_t *give_up;
};

#define PUT(emitter, ...)                                                                          \
    ((emitter)->at = mempcpy((emitter)->at, (const uint8_t[]){__VA_ARGS__},                        \
                             sizeof((const uint8_t[]){__VA_ARGS__})))
#define U32(value)                                                                                 \
    (uint8_t)(value), (uint8_t)((value) >> 8), (uint8_t)((value) >> 16), (uint8_t)((value) >> 24)

static void give_up_if(struct emitter *out, enum condition condition)
{
    ptrdiff_t distance = out->give_up - (out->at + 6);
    PUT(out, 0x0f, 0x80 | condition, U32(distance));
}

/* A short jump to where land() is called. */
static uint8_t *skip_if(struct emitter *out, enum condition condition)
{
    return PUT(out, condition == ALWAYS ? 0xeb : 0x70 | condition, 0);
}

static void land(const struct emitter *out, uint8_t *skip)
{
    skip[-1] = (uint8_t)(out->at - skip);
}

/* mov slot(%rdi), reg */
static void get_slot(struct emitter *out, unsigned reg, unsigned slot)
{
    PUT(out, 0x8b, 0x87 | reg << 3, U32(slot * sizeof(tag)));
}

/* mov %eax, slot(%rdi) */
static void set_slot(struct emitter *out, unsigned slot)
{
    PUT(out, 0x89, 0x87, U32(slot * sizeof(tag)));
}

static void advance(struct emitter *out, uint8_t bytes)
{
    if (bytes)
        PUT(out, 0x49, 0x83, 0xc0, bytes); /* add $bytes, %r8 */
}

/* Leaves one of the page's arrays in r9, and the word's index there in rax. */
static void find_word(struct emitter *out, uint8_t array)
{
    PUT(out, 0x4d, 0x89, 0xc1, 0x49, 0xc1, 0xe9, 14);       /* mov %r8, %r9; shr $14, %r9 */
    PUT(out, 0x41, 0x81, 0xe1, U32(SHADOW_CACHE_SIZE - 1)); /* and $mask, %r9d */
    PUT(out, 0x4f, 0x8d, 0x0c, 0x49);                       /* lea (%r9,%r9,2), %r9 */
    PUT(out, 0x4c, 0x89, 0xc0);                             /* mov %r8, %rax */
    PUT(out, 0x48, 0x0d, U32(SHADOW_PAGE_SIZE - 1));        /* or $mask, %rax */
    PUT(out, 0x4a, 0x3b, 0x04, 0xca);                       /* cmp (%rdx,%r9,8), %rax */
    give_up_if(out, NOT_EQUAL);
    PUT(out, 0x4e, 0x8b, 0x4c, 0xca, array);    /* mov array(%rdx,%r9,8), %r9 */
    PUT(out, 0x44, 0x89, 0xc0, 0xc1, 0xe8, 3);  /* mov %r8d, %eax; shr $3, %eax */
    PUT(out, 0x25, U32(SHADOW_PAGE_WORDS - 1)); /* and $mask, %eax */
}

static void check_address(struct emitter *out, unsigned size)
{
    PUT(out, 0x4c, 0x89, 0xc0); /* mov %r8, %rax */
    PUT(out, 0x48, 0x2b, 0x82,
        U32(offsetof(struct shadow, lowest_forbidden)));                      /* sub (%rdx), %rax */
    PUT(out, 0x48, 0x3b, 0x82, U32(offsetof(struct shadow, forbidden_span))); /* cmp (%rdx), %rax */
    uint8_t *is_outside = skip_if(out, NOT_BELOW);
    find_word(out, offsetof(struct shadow_page, forbidden));
    PUT(out, 0x49, 0x8b, 0x04, 0x01);          /* mov (%r9,%rax), %rax */
    PUT(out, 0x44, 0x89, 0xc1, 0x83, 0xe1, 7); /* mov %r8d, %ecx; and $7, %ecx */
    PUT(out, 0x48, 0xd3, 0xe8);                /* shr %cl, %rax */
    PUT(out, 0x48, 0xc1, 0xe0, 64 - MIN(size, SHADOW_WIDEST_TEST)); /* shl $rest, %rax */
    give_up_if(out, NOT_EQUAL);
    land(out, is_outside);
}

static void check(struct emitter *out, unsigned pointer, unsigned size)
{
    get_slot(out, EAX, pointer);
    PUT(out, 0x48, 0xc1, 0xe0, 5); /* shl $5, %rax */
    uint8_t *has_no_tag = skip_if(out, EQUAL);
    PUT(out, 0x4d, 0x3b, 0x44, 0x02, offsetof(struct identity, start)); /* cmp (%r10,%rax), %r8 */
    give_up_if(out, BELOW);
    PUT(out, 0x49, 0x8d, 0x48, size);                                 /* lea size(%r8), %rcx */
    PUT(out, 0x49, 0x3b, 0x4c, 0x02, offsetof(struct identity, end)); /* cmp (%r10,%rax), %rcx */
    give_up_if(out, ABOVE);
    uint8_t *is_good = skip_if(out, ALWAYS);
    land(out, has_no_tag);
    check_address(out, size);
    land(out, is_good);
}

static void load(struct emitter *out, unsigned to)
{
    find_word(out, offsetof(struct shadow_page, tags));
    PUT(out, 0x41, 0x8b, 0x04, 0x81);          /* mov (%r9,%rax,4), %eax */
    PUT(out, 0x31, 0xc9, 0x41, 0xf6, 0xc0, 7); /* xor %ecx, %ecx; test $7, %r8b */
    PUT(out, 0x0f, 0x45, 0xc1);                /* cmovne %ecx, %eax */
    set_slot(out, to);
}

/* Of bytes that must lie in one word. */
static void store(struct emitter *out, unsigned from, unsigned size)
{
    PUT(out, 0x44, 0x89, 0xc0, 0x83, 0xe0, 7); /* mov %r8d, %eax; and $7, %eax */
    PUT(out, 0x83, 0xf8, 8 - size);            /* cmp $last, %eax */
    give_up_if(out, ABOVE);
    find_word(out, offsetof(struct shadow_page, tags));
    uint64_t none = (uintptr_t)shadow_no_tags;
    PUT(out, 0x48, 0xb9, U32(none), U32(none >> 32)); /* mov $none, %rcx */
    PUT(out, 0x49, 0x39, 0xc9);                       /* cmp %rcx, %r9 */
    get_slot(out, ECX, from);
    uint8_t *has_tags = skip_if(out, NOT_EQUAL);
    PUT(out, 0x85, 0xc9); /* test %ecx, %ecx */
    uint8_t *is_unchanged = skip_if(out, EQUAL);
    give_up_if(out, NOT_EQUAL);
    land(out, has_tags);
    PUT(out, 0x41, 0x89, 0x0c, 0x81); /* mov %ecx, (%r9,%rax,4) */
    land(out, is_unchanged);
}

/* Doing a part of an operation and then giving up does no harm, as it may be done twice. */
static void write_access(struct emitter *out, const struct op *op, unsigned size)
{
    PUT(out, 0x4c, 0x8b, 0x86, /* mov address(%rsi), %r8 */
        U32(op->access * sizeof(ff_access) + offsetof(ff_access, address)));
    if (op->code != OP_LOAD && op->code != OP_STORE && op->code != OP_CLEAR)
        check(out, op->pointer, size);
    advance(out, op->offset);
    if (op->code == OP_LOAD || op->code == OP_CHECKED_LOAD)
        load(out, op->to);
    else if (op->code == OP_STORE || op->code == OP_CHECKED_STORE)
        store(out, op->from, 8);
    else if (op->code != OP_CHECK)
        for (unsigned done = 0; done < size; done += 8) {
            advance(out, done ? 8 : 0);
            store(out, SLOT_NONE, MIN(size - done, 8));
        }
}

static void write_combination(struct emitter *out, const struct op *op)
{
    get_slot(out, EAX, op->from);
    if (op->code != OP_COPY)
        get_slot(out, ECX, op->pointer);
    if (op->code == OP_SUM) {
        PUT(out, 0x44, 0x8d, 0x04, 0x08);       /* lea (%rax,%rcx), %r8d */
        PUT(out, 0x48, 0x0f, 0xaf, 0xc8);       /* imul %rax, %rcx */
        PUT(out, 0x31, 0xc0, 0x48, 0x85, 0xc9); /* xor %eax, %eax; test %rcx, %rcx */
        PUT(out, 0x41, 0x0f, 0x44, 0xc0);       /* cmove %r8d, %eax */
    } else if (op->code == OP_EITHER) {
        PUT(out, 0x45, 0x31, 0xc0, 0x39, 0xc8); /* xor %r8d, %r8d; cmp %ecx, %eax */
        PUT(out, 0x41, 0x0f, 0x45, 0xc0);       /* cmovne %r8d, %eax */
    }
    set_slot(out, op->to);
}

static void write_distance(struct emitter *out, const struct op *op)
{
    get_slot(out, EAX, op->from);
    get_slot(out, ECX, op->pointer);
    PUT(out, 0x85, 0xc9, 0x0f, 0x44, 0xc8); /* test %ecx, %ecx; cmove %eax, %ecx */
    PUT(out, 0x39, 0xc8);                   /* cmp %ecx, %eax */
    give_up_if(out, NOT_EQUAL);
}

/* xor %eax, %eax; mov %eax or %rax, slot(%rdi) ... */
static void write_forgetting(struct emitter *out, const struct op *op)
{
    PUT(out, 0x31, 0xc0);
    for (size_t i = 0; i < G_N_ELEMENTS(op->slots) && op->slots[i] != SLOT_NONE; i++) {
        if (op->code == OP_FORGET_PAIRS)
            PUT(out, 0x48);
        set_slot(out, op->slots[i]);
    }
}

static void write_op(struct emitter *out, const struct op *op, unsigned number,
                     const ff_access *accesses)
{
    if (op->code == OP_END || op->code == OP_FORGET || op->code == OP_FORGET_PAIRS) {
        write_forgetting(out, op);
    } else if (op->code == OP_COPY || op->code == OP_SUM || op->code == OP_EITHER) {
        write_combination(out, op);
    } else {
        PUT(out, 0x41, 0xbb, U32(number)); /* mov $number, %r11d */
        if (op->code == OP_DISTANCE)
            write_distance(out, op);
        else
            write_access(out, op, accesses[op->access].size);
    }
}

void native_compile(struct native *native, const struct program *program, const ff_run *run,
                    const ff_access *accesses)
{
    size_t count = 1;
    while (program->ops[count - 1].code != OP_END)
        count++;
    if (!native->start || count * LONGEST_OP > (size_t)(native->start + SPACE_SIZE - native->next))
        return;
    uint32_t *exits = &native->exits_of[run->block->id];
    if (!*exits) {
        *exits = native->exits->len;
        g_array_set_size(native->exits, *exits + run->block->count + 1);
    }
    g_array_index(native->exits, uint32_t, *exits + run->count) = native->next - native->start;

    struct emitter emitter = {native->next, native->start + GIVE_UP}, *out = &emitter;
    for (unsigned i = 0; i < count; i++)
        write_op(out, &program->ops[i], i + 1, accesses);
    if (run->access_count)
        PUT(out, 0x48, 0x81, 0xc6, U32(run->access_count * sizeof *accesses)); /* add $size, %rsi */
    native->next = PUT(out, 0x48, 0x83, 0xc3, 8, 0xff, 0x23); /* add $8, %rbx; jmp *(%rbx) */
}

static void write_exit_and_entry(struct native *native)
{
    struct emitter emitter = {.at = native->start}, *out = &emitter;
    PUT(out, 0x45, 0x31, 0xdb);             /* xor %r11d, %r11d */
    PUT(out, 0x58, 0x48, 0x89, 0x18);       /* GIVE_UP: pop %rax; mov %rbx, (%rax) */
    PUT(out, 0x48, 0x89, 0x70, 8);          /* mov %rsi, 8(%rax) */
    PUT(out, 0x44, 0x89, 0xd8, 0x5b, 0xc3); /* mov %r11d, %eax; pop %rbx; ret */
    g_assert(out->at == native->start + ENTRY);
    PUT(out, 0x53, 0x56, 0x49, 0x89, 0xca);          /* push %rbx; push %rsi; mov %rcx, %r10 */
    PUT(out, 0x48, 0x8b, 0x1e, 0x48, 0x8b, 0x76, 8); /* mov (%rsi), %rbx; mov 8(%rsi), %rsi */
    native->next = PUT(out, 0xff, 0x23);             /* jmp *(%rbx) */
}

unsigned native_run(const struct native *native, struct native_cursor *cursor, tag *slots,
                    struct shadow *shadow, const struct identity *identities)
{
    typedef unsigned entry(tag *, struct native_cursor *, struct shadow *, const struct identity *);
    return ((entry *)(native->start + ENTRY))(slots, cursor, shadow, identities);
}

void native_init(struct native *native, uint32_t block_limit)
{
    uint8_t *space = mmap(NULL, SPACE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *native = (struct native){.start = space == MAP_FAILED ? NULL : space,
                              .exits_of = g_new0(uint32_t, block_limit),
                              .exits = g_array_new(FALSE, TRUE, sizeof(uint32_t))};
    g_array_set_size(native->exits, FF_MAX_BLOCK_INSTRUCTIONS + 1); /* for blocks without code */
    if (native->start)
        write_exit_and_entry(native);
}

void native_clear(struct native *native)
{
    if (native->start)
        munmap(native->start, SPACE_SIZE);
    g_free(native->exits_of);
    g_array_unref(native->exits);
}
