#include "engine/cache/space.h"

#include "engine/base/support.h"

#include <string.h>
#include <sys/mman.h>

#define MIB ((size_t)1 << 20)
#define HOT_SIZE (40 * MIB)
#define COLD_SIZE (12 * MIB)
#define DATA_SIZE (96 * MIB)
#define FRAGMENTS_SIZE (8 * MIB)
#define HEADROOM (MIB / 4) /* more than one block needs of any */
#define HUGE_PAGE (2 * MIB)
#define TABLE_SIZE (LOOKUP_ENTRIES * sizeof(void *))
#define TABLES_ADDRESS 0x7f000000ULL /* below AddressSanitizer's shadow, above usual programs */
#define FIRST_NUMBER 16
#define TABLE_COUNT (2 * VARIANT_ONE_STEP) /* which needs none */

struct space space;
static const uint8_t **tables;
static bool table_is_filled[TABLE_COUNT];

static uint8_t *carve(struct arena *arena, uint8_t *memory, size_t size)
{
    *arena = (struct arena){memory, memory, memory + size};
    return memory + size;
}

static void map_tables(void)
{
    size_t size = TABLE_COUNT * TABLE_SIZE;
    for (uint64_t address = TABLES_ADDRESS; address >= size; address -= size) {
        if (raw_syscall(SYS_mmap, address, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1,
                        0) == (long)address) {
            raw_syscall(SYS_madvise, address, size, MADV_HUGEPAGE);
            tables = (const uint8_t **)address;
            return;
        }
    }
    engine_fail("the program leaves no room below 2 GiB for the engine's branch tables");
}

/* Even /bin/true touches so many pages that clearing a huge one costs less than their faults. */
static uint8_t *with_huge_pages(uint8_t *memory, size_t size)
{
    memory += -(uint64_t)memory % HUGE_PAGE;
    raw_syscall(SYS_madvise, memory, size & ~(HUGE_PAGE - 1), MADV_HUGEPAGE);
    return memory;
}

void space_create(uint64_t near)
{
    size_t size = HOT_SIZE + COLD_SIZE + HUGE_PAGE;
    long code = raw_syscall(SYS_mmap, near ? near - size - 64 * MIB : 0, size,
                            PROT_READ | PROT_WRITE | PROT_EXEC,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (raw_failed(code))
        engine_fail("cannot map executable memory for translated code");
    carve(&space.cold, carve(&space.hot, with_huge_pages((uint8_t *)code, HOT_SIZE), HOT_SIZE),
          COLD_SIZE);
    size_t data_size = sizeof *space.index + DATA_SIZE;
    uint8_t *data = must_map_memory(HUGE_PAGE + data_size + FRAGMENTS_SIZE);
    space.index = (struct block_index *)with_huge_pages(data, data_size);
    carve(&space.fragments, carve(&space.data, (uint8_t *)(space.index + 1), DATA_SIZE),
          FRAGMENTS_SIZE);
    map_tables();
    space_flush();
}

static bool has_room(const struct arena *arena)
{
    return (size_t)(arena->end - arena->next) > HEADROOM;
}

bool space_has_room(void)
{
    return has_room(&space.hot) && has_room(&space.cold) && has_room(&space.data) &&
           has_room(&space.fragments);
}

void space_flush(void)
{
    space.hot.next = space.hot.start;
    space.cold.next = space.cold.start;
    space.cold.end = space.cold_limit = space.cold.start + COLD_SIZE;
    space.data.next = space.data.start + FIRST_NUMBER;
    space.fragments.next = space.fragments.start;
    memset(table_is_filled, 0, sizeof table_is_filled);
    space.generation++;
}

void *space_allocate(size_t size)
{
    void *memory = space.data.next;
    space.data.next += (size + 7) & ~(size_t)7;
    return memset(memory, 0, size);
}

const uint8_t *space_literal(uint64_t value)
{
    space.cold.end -= sizeof value;
    return memcpy(space.cold.end, &value, sizeof value);
}

const uint8_t **space_lookup_table(unsigned variant, bool for_calls, const uint8_t *miss)
{
    size_t index = 2 * variant + for_calls;
    const uint8_t **table = tables + index * LOOKUP_ENTRIES;
    if (!table_is_filled[index]) {
        raw_syscall(SYS_madvise, table, TABLE_SIZE, MADV_POPULATE_WRITE);
        for (size_t i = 0; i < LOOKUP_ENTRIES; i++)
            table[i] = miss;
        table_is_filled[index] = true;
    }
    return table;
}

void space_add_fragment(const uint8_t *start, const struct block *block, enum reg progress)
{
    struct fragment *fragment = (struct fragment *)space.fragments.next;
    *fragment = (struct fragment){(uint32_t)(start - space.hot.start),
                                  block ? space_number(block) : 0, progress};
    __atomic_store_n(&space.fragments.next, (uint8_t *)(fragment + 1), __ATOMIC_RELEASE);
}

const struct fragment *space_fragment_at(uint64_t address)
{
    const struct fragment *low = (const struct fragment *)space.fragments.start;
    const struct fragment *high =
        (const struct fragment *)__atomic_load_n(&space.fragments.next, __ATOMIC_ACQUIRE);
    if (low == high || address < (uint64_t)space.hot.start || address >= (uint64_t)space.hot.end)
        return NULL;
    while (high - low > 1) {
        const struct fragment *middle = low + (high - low) / 2;
        if ((uint64_t)space.hot.start + middle->start <= address)
            low = middle;
        else
            high = middle;
    }
    return low;
}

const struct block *space_block_at(uint64_t address)
{
    const struct fragment *fragment = space_fragment_at(address);
    return fragment && fragment->block ? space_with_number(fragment->block) : NULL;
}
