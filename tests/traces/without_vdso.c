/* without_vdso.c: set a trace's snapshots of the vDSO to zeros, because it is the kernel's code.
 *
 *     without_vdso TRACE    on the machine that recorded it */
#include "../unit/records.h"

#include <elf.h>
#include <err.h>
#include <sys/auxv.h>

#define PIECE_SIZE 256 /* the events that hold a snapshot are cut at multiples of this */

static void erase(GByteArray *events, const uint8_t *piece)
{
    for (uint8_t *found; (found = memmem(events->data, events->len, piece, PIECE_SIZE));)
        memset(found, 0, PIECE_SIZE);
}

int main(int argc, char **argv)
{
    static const uint8_t zeros[PIECE_SIZE];
    const Elf64_Ehdr *vdso = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    g_autofree char *data = NULL;
    size_t size;
    if (argc != 2 || !g_file_get_contents(argv[1], &data, &size, NULL))
        errx(2, "usage: without_vdso TRACE");
    g_autoptr(GArray) records = records_split((const uint8_t *)data, size);
    size_t vdso_size = vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize;
    for (guint i = 0; i < records->len; i++) {
        struct plain_record *record = &g_array_index(records, struct plain_record, i);
        for (size_t at = 0; record->type == RECORD_CHUNK && at < vdso_size; at += PIECE_SIZE)
            if (memcmp((const uint8_t *)vdso + at, zeros, PIECE_SIZE) != 0)
                erase(record->parts[1 + STREAM_EVENTS], (const uint8_t *)vdso + at);
    }
    g_autoptr(GByteArray) file = records_join(records);
    return !g_file_set_contents(argv[1], (const char *)file->data, file->len, NULL);
}
