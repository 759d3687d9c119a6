/* link.h: packets of GDB's remote protocol, over a pair of descriptors. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define LINK_PACKET_SIZE 0x4000

struct link {
    int input, output;
    bool acknowledges;
    /* Private from here on. */
    char buffer[4096];
    size_t next, end;
    bool closed;
    GString *sent;
};

void link_init(struct link *link, int input, int output);
void link_clear(struct link *link);

/* The next whole packet, without its frame. Passes over noise. False when the other side has gone.
 * A packet that is too long comes back empty. */
bool link_receive(struct link *link, GString *packet);
/* Escapes what the frame cannot hold. */
void link_send(struct link *link, const GString *packet);

/* Without waiting: whether Ctrl-C has been pressed, or the other side has gone. */
bool link_interrupted(struct link *link);

/* ---- What packets are made of ---- */

void append_hex(GString *text, const void *bytes, size_t size);
/* Reads hexadecimal digits and then the character `end`, which may be 0. */
bool take_number(const char **text, char end, uint64_t *number);
/* The bytes that pairs of hexadecimal digits spell and then a zero, or NULL. Free with g_free. */
char *text_from_hex(const char *digits);
