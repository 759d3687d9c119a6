/* encode.h: turn what the recorder knows into records, ready to be appended to a file.
 *
 * An encoder belongs to one thread. Each function appends one record to `out`, and returns false
 * if memory ran out or the record would be past the format's limits. */
#pragma once

#include "trace/buffer.h"
#include "trace/raw.h"
#include "trace/start.h"

struct encoder;

struct encoder *encoder_new(ff_level level);
void encoder_free(struct encoder *encoder);
/* For another file. */
void encoder_set_level(struct encoder *encoder, ff_level level);
/* For records that are read at once and not kept. Their frames then hold little but plain bytes. */
void encoder_stop_compressing(struct encoder *encoder);

/* The file header too. Uses the summary's start time, host, region and seed. `recording` may be
 * NULL. */
bool encode_start(struct encoder *encoder, const ff_summary *summary,
                  const struct recording *recording, struct buffer *out);
/* Uses its duration, dropped instructions and the reason for being incomplete. */
bool encode_end(struct encoder *encoder, const ff_summary *summary, bool marks_matter,
                struct buffer *out);

/* Images, threads, modules, mappings and blocks are numbered in the order of their records.
 * `parent` is an image's number; the pointers between the structs are not used. */
bool encode_image(struct encoder *encoder, const ff_image *image, uint32_t parent,
                  struct buffer *out);
bool encode_thread(struct encoder *encoder, uint32_t image, int32_t tid, struct buffer *out);
bool encode_exit(struct encoder *encoder, uint32_t image, int wait_status, struct buffer *out);
bool encode_module(struct encoder *encoder, const ff_module *module, const ff_symbol *symbols,
                   size_t symbol_count, struct buffer *out);
bool encode_mapping(struct encoder *encoder, const ff_mapping *mapping, uint32_t image,
                    uint32_t module, struct buffer *out);
/* Numbered with the mappings. */
bool encode_repeat(struct encoder *encoder, uint32_t image, uint32_t original, uint64_t start,
                   struct buffer *out);

bool encode_kept(struct encoder *encoder, uint64_t id, uint64_t file_size, uint64_t piece,
                 const char *path, const struct buffer *bytes, struct buffer *out);
bool encode_fallback(struct encoder *encoder, uint32_t image, uint64_t order, const char *reason,
                     struct buffer *out);

/* `items` holds `count` block descriptions as strings, or for RECORD_LINKS `count` links. */
bool encode_list(struct encoder *encoder, enum record_type type, const struct buffer *items,
                 size_t count, struct buffer *out);

/* In two steps, so that the raw chunk's memory is free again before the slower one.
 * The first is also false if the chunk is malformed. */
bool encoder_pack_chunk(struct encoder *encoder, const struct raw_chunk *chunk,
                        uint64_t *instructions);
bool encode_packed_chunk(struct encoder *encoder, struct buffer *out);
