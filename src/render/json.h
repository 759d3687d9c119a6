/* json.h: the spelling of names, addresses and bytes in JSON, and its way to an output. */
#pragma once

#include "util/writer.h"

#include <jansson.h>

/* A JSON string from any bytes; JSON null for NULL. */
json_t *json_from_text(const char *bytes);
/* "0x401000". Addresses are strings, as many JSON readers round large numbers. */
json_t *json_from_address(uint64_t address);
/* Two hexadecimal digits for each byte, in address order. */
json_t *json_from_bytes(const uint8_t *bytes, size_t size);

/* These set a member of an object. */
void json_put_number(json_t *object, const char *key, uint64_t number);
void json_put_address(json_t *object, const char *key, uint64_t address);
void json_put_text(json_t *object, const char *key, const char *bytes);

/* Writes what json_from_text() makes, but quickly. */
void json_write_text(struct writer *out, const char *bytes);

/* These take over the reference, and end the line. */
void json_write(struct writer *out, json_t *value);      /* indented */
void json_write_line(struct writer *out, json_t *value); /* on one line */
