/* shadow.h: stand a private copy in for memory that can change from outside.
 *
 * A replay has only the log, so the program must see nothing but what is logged. At level replay
 * the real mapping, the *source*, moves aside, and the program's addresses hold a *shadow*, which
 * always equals the replay's memory. Its pages start closed. A fault opens one for reading, with
 * the source's bytes, and it closes again once the source differs or some time has passed.
 *
 * Only the thread that has the turn may call these. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct shadow {
    uint64_t start, end, source;
    int protection;  /* the program's */
    bool is_kernels; /* the vDSO's data, whose source cannot move */
};

/* Moves the mapping there aside, and leaves a shadow of zeros. False if the kernel refuses. */
bool shadow_add(uint64_t start, uint64_t end, int protection);
/* For a range that holds a closed shadow of zeros already. */
void shadow_add_kernels(uint64_t start, uint64_t end, uint64_t source);

/* Puts the first part of a source that lies in the range back in its place, and says which part
 * that was. False if there is none. */
bool shadow_remove(uint64_t start, uint64_t end, struct shadow *removed);

const struct shadow *shadow_at(uint64_t address);
/* The first that overlaps the range, or NULL. */
const struct shadow *shadow_within(uint64_t start, uint64_t end);
/* Whether the program has any mapping of its own behind a shadow. */
bool shadow_hides_mappings(void);
/* Where the kernel and the engine reach the bytes that the program has at `address`. */
uint64_t shadow_source_of(uint64_t address);

/* Lets the program read a page, which the caller has made equal to its source. */
void shadow_open(uint64_t page);
void shadow_close(uint64_t page);
bool shadow_has_open_pages(void);
/* Closes the pages that are stale, so that every load from here on sees the present. */
void shadow_synchronize(void);

/* Zeros the shadows in a range, or copies bytes into them, as a logged event does in a replay. */
void shadow_clear(uint64_t start, uint64_t end);
void shadow_overwrite(uint64_t address, const uint8_t *bytes, size_t size);
