/* ctf_source.h: pull the events of one CTF trace out of a libbabeltrace2 graph. */
#pragma once

#include "formats/base/foreign.h"

struct ctf_plugins;
struct ctf_source;

ff_status ctf_plugins_load(struct ctf_plugins **plugins, ff_error *error);
void ctf_plugins_free(struct ctf_plugins *plugins); /* accepts NULL */

/* A new string that is the same for folders that are parts of one trace, as LTTng's rotated
 * sessions are. */
char *ctf_trace_identity(const struct ctf_plugins *plugins, const char *folder);

/* `folders` are the parts of one trace. They and `losses` must outlive the source, which stands
 * on its first event. */
ff_status ctf_source_open(const struct ctf_plugins *plugins, const GPtrArray *folders,
                          struct foreign_losses *losses, struct ctf_source **source,
                          ff_error *error);
void ctf_source_close(struct ctf_source *source); /* accepts NULL */

/* The event that the source stands on, or NULL after the last. */
const struct foreign_event *ctf_source_event(const struct ctf_source *source);
ff_status ctf_source_advance(struct ctf_source *source, ff_error *error);
