/* debug_file.h: have libdwfl find the separate debug file of a build. Private to this folder. */
#pragma once

#include "symbols/elf_file.h"

#include <footfall/footfall.h>

struct debug_search {
    const char *path; /* where the module is or was; may be NULL */
    Elf *elf;         /* the module, or NULL if it is no longer there */
    const uint8_t *build_id;
    size_t build_id_size;
    ff_trace *trace;        /* which may have it packed; or NULL */
    bool may_download;      /* from the servers in DEBUGINFOD_URLS, if that is set */
    bool met_another_build; /* set by the search: a file of the right name was not the right one */
};

/* Looks by build id, by debug link and as NAME.debug. Accepts only a file of that very build. */
struct elf_file debug_file_open(struct debug_search *search);

bool debuginfod_is_set(void);
