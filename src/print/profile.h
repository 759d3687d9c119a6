/* profile.h: the forms of a profile. */
#pragma once

#include "analysis/profile/profile.h"
#include "render/json.h"

enum profile_by { BY_FUNCTION, BY_MODULE, BY_LINE, BY_OPCODE, BY_EXTENSION };

/* By that: the key of the rows in JSON, and the heading of their names in a table. */
extern const struct profile_form {
    const char *key, *heading;
} profile_forms[];

/* The first `count` of `rows`, which is one of the profile's lists. */
struct profile_listing {
    const struct profile *profile;
    enum profile_by by;
    const GPtrArray *rows;
    guint count;
    bool accesses;  /* the profile counted them */
    bool inclusive; /* the table's loads and stores include those of callees */
    bool inlined;   /* the profile has PROFILE_INLINED */
};

json_t *profile_json(const struct profile_listing *listing);
void profile_write_text(struct writer *out, const struct profile_listing *listing);

json_t *profile_row_json(const struct profile_row *row, bool accesses);
