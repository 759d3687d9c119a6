/* profile.h: the forms of a profile. */
#pragma once

#include "analysis/profile/profile.h"
#include "render/json.h"

enum profile_by { BY_FUNCTION, BY_MODULE, BY_LINE };

/* The first `count` of `rows`, which is one of the profile's lists. */
struct profile_listing {
    const struct profile *profile;
    enum profile_by by;
    const GPtrArray *rows;
    guint count;
    bool accesses;  /* the profile counted them */
    bool inclusive; /* the table's loads and stores include those of callees */
};

json_t *profile_json(const struct profile_listing *listing);
void profile_write_text(struct writer *out, const struct profile_listing *listing);

json_t *profile_row_json(const struct profile_row *row, bool accesses);
