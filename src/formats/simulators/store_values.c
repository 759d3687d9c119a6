/* store_values.c: the value of every store, as one unsigned decimal number a line. */
#include "formats/base/common.h"

/* Long division by 10^18, which yields the groups of digits from the right. */
static void write_wide_decimal(struct writer *out, const uint8_t *bytes, size_t size)
{
    enum { GROUP_DIGITS = 18 };
    const uint64_t group_base = 1000000000000000000;
    size_t length = (size + 7) / 8, group_count = 0;
    uint64_t *words = g_new0(uint64_t, 3 * length);
    uint64_t *groups = words + length;
    memcpy(words, bytes, size);
    do {
        unsigned __int128 rest = 0;
        for (size_t i = length; i-- > 0; rest %= group_base) {
            rest = rest << 64 | words[i];
            words[i] = (uint64_t)(rest / group_base);
        }
        groups[group_count++] = (uint64_t)rest;
        while (length > 0 && words[length - 1] == 0)
            length--;
    } while (length > 0);

    writer_decimal(out, groups[--group_count]);
    while (group_count > 0) {
        char digits[PUT_NUMBER_ROOM];
        put_decimal(digits, group_base + groups[--group_count]); /* the 1 keeps leading zeros */
        writer_bytes(out, digits + 1, GROUP_DIGITS);
    }
    g_free(words);
}

static ff_status write_batch(void *out, const ff_batch *batch, G_GNUC_UNUSED ff_error *error)
{
    for (size_t i = 0; i < batch->access_count; i++) {
        const uint8_t *stored = batch->values[i].stored;
        uint32_t size = batch->accesses[i].size;
        if (!stored)
            continue;
        if (size <= sizeof(uint64_t))
            writer_decimal(out, small_value(stored, size));
        else
            write_wide_decimal(out, stored, size);
        writer_char(out, '\n');
    }
    return FF_OK;
}

static ff_status export_store_values(const struct export_job *job, ff_error *error)
{
    ff_status status = export_walk(job, FF_WANT_VALUES, write_batch, job->out, error);
    if (status == FF_OK)
        writer_text(job->out, "#eof\n");
    return status;
}

static uint64_t estimate(G_GNUC_UNUSED const struct export_job *job,
                         const struct selected_counts *counts)
{
    enum { USUAL_LINE_SIZE = 12, ACCESSES_PER_STORE = 3 };
    return counts->accesses / ACCESSES_PER_STORE * USUAL_LINE_SIZE;
}

const struct exporter store_values_exporter = {
    .name = "store-values",
    .summary = "The value of every store, in decimal",
    .least_level = FF_LEVEL_FULL,
    .estimate = estimate,
    .run = export_store_values,
};
