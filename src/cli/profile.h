/* profile.h: what the `profile` and `calls` commands share. */
#pragma once

#include "analysis/profile/profile.h"
#include "cli/cli.h"

/* `accesses` says whether the profile counted them. */
json_t *profile_row_json(const struct profile_row *row, bool accesses);
