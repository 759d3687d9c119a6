/* privacy.c: carry a trace's permissions over to what is made from it. */
#include "util/privacy.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define OTHERS (S_IRWXG | S_IRWXO)

static struct {
    bool named;
    mode_t shared; /* what all of them allow their group and everyone else */
    gid_t group;
} sources;

/* With a list, the mode's group bits speak of other people than the group. */
static bool has_access_list(const char *path)
{
    return getxattr(path, "system.posix_acl_access", NULL, 0) > 0;
}

/* What is left when a different set of people counts as the group. */
static mode_t allowed_to_anyone(mode_t shared)
{
    mode_t both = shared >> 3 & shared & S_IRWXO;
    return both << 3 | both;
}

void privacy_add_source(const char *path)
{
    struct stat source = {0};
    mode_t shared =
        stat(path, &source) == 0 && !has_access_list(path) ? source.st_mode & OTHERS : 0;
    if (sources.named && source.st_gid != sources.group)
        shared = allowed_to_anyone(shared & sources.shared);
    else if (sources.named)
        shared &= sources.shared;
    sources.named = true;
    sources.shared = shared;
    sources.group = source.st_gid;
}

bool privacy_restrict(const char *path)
{
    struct stat output;
    if (stat(path, &output) != 0)
        return false;
    mode_t shared = sources.shared & 0066;
    if (shared != allowed_to_anyone(shared) &&
        (has_access_list(path) || chown(path, (uid_t)-1, sources.group) != 0))
        shared = allowed_to_anyone(shared);
    if (S_ISDIR(output.st_mode))
        shared |= (shared & 0044) >> 2; /* who may read may enter */
    mode_t withheld = OTHERS & ~shared;
    /* A file system that has no permissions, such as FAT, refuses with one of these. The user
     * chose it, and no mode would protect the output there. */
    return !(output.st_mode & withheld) ||
           chmod(path, output.st_mode & ALLPERMS & ~withheld) == 0 || errno == EPERM ||
           errno == EOPNOTSUPP;
}
