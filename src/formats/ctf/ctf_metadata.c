/* ctf_metadata.c: the two kinds of metadata file that libbabeltrace2 cannot be given as they are.
 */
#include "formats/ctf/ctf_metadata.h"

#include "util/fail.h"

#include <errno.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PACKET_MAGIC 0x75D11D57U
enum { CONTENT_BITS_OFFSET = 24, PACKET_BITS_OFFSET = 28, PACKET_HEADER_SIZE = 37 };

static ff_status read_metadata(const char *folder, char **text, size_t *size, ff_error *error)
{
    g_autofree char *path = g_build_filename(folder, "metadata", NULL);
    if (!g_file_get_contents(path, text, size, NULL))
        return FAIL(error, FF_ERR_IO, "%s: %s", path, g_strerror(errno));
    return FF_OK;
}

static uint32_t word_at(const char *bytes, bool swapped)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return swapped ? GUINT32_SWAP_LE_BE(word) : word;
}

static bool packets_are_whole(const char *bytes, size_t size, bool swapped)
{
    for (size_t start = 0; start + PACKET_HEADER_SIZE <= size;) {
        size_t content = word_at(bytes + start + CONTENT_BITS_OFFSET, swapped) / 8;
        size_t packet = word_at(bytes + start + PACKET_BITS_OFFSET, swapped) / 8;
        if (content < PACKET_HEADER_SIZE || content > packet || content > size - start)
            return false;
        start += packet;
    }
    return true;
}

ff_status ctf_metadata_check(const char *folder, ff_error *error)
{
    g_autofree char *bytes = NULL;
    size_t size;
    ff_status status = read_metadata(folder, &bytes, &size, error);
    if (status != FF_OK || size < PACKET_HEADER_SIZE)
        return status;
    bool swapped = word_at(bytes, true) == PACKET_MAGIC;
    if (word_at(bytes, swapped) == PACKET_MAGIC && !packets_are_whole(bytes, size, swapped))
        return FAIL(error, FF_ERR_CORRUPT, "%s/metadata: cut short or damaged", folder);
    return FF_OK;
}

static bool is_gdb_metadata(const char *text)
{
    return g_regex_match_simple("\\btpnum\\s*;", text, G_REGEX_RAW, 0) &&
           g_regex_match_simple("\\bname\\s*=\\s*\"frame\"", text, G_REGEX_RAW, 0);
}

static bool write_without_encodings(const char *path, const char *original)
{
    g_autoptr(GRegex) encoding =
        g_regex_new("(\\binteger\\s*\\{[^}]*)\\bencoding\\s*=[^;]*;", G_REGEX_RAW, 0, NULL);
    g_autofree char *text = g_regex_replace(encoding, original, -1, 0, "\\1", 0, NULL);
    return text && g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
}

static bool link_streams(struct staging *staging, const char *folder)
{
    g_autofree char *absolute = realpath(folder, NULL);
    g_autoptr(GDir) entries = absolute ? g_dir_open(absolute, 0, NULL) : NULL;
    if (!entries)
        return false;
    for (const char *name; (name = g_dir_read_name(entries));) {
        g_autofree char *target = g_build_filename(absolute, name, NULL);
        if (strcmp(name, "metadata") != 0 && symlink(target, staging_path(staging, name)) != 0)
            return false;
    }
    return true;
}

ff_status ctf_metadata_stand_in(const char *folder, struct staging **staging, char **stand_in,
                                ff_error *error)
{
    *staging = NULL;
    *stand_in = NULL;
    g_autofree char *text = NULL;
    ff_status status = read_metadata(folder, &text, NULL, error);
    if (status != FF_OK || !is_gdb_metadata(text))
        return status;
    status = staging_open(g_get_tmp_dir(), staging, error);
    if (status != FF_OK)
        return status;
    const char *metadata = staging_path(*staging, "metadata");
    if (!write_without_encodings(metadata, text) || !link_streams(*staging, folder)) {
        status = FAIL(error, FF_ERR_IO, "cannot prepare %s for reading in %s: %s", folder,
                      g_get_tmp_dir(), g_strerror(errno));
        g_clear_pointer(staging, staging_discard);
        return status;
    }
    *stand_in = g_path_get_dirname(metadata);
    return FF_OK;
}
