/* link.c: frame, check and acknowledge packets. */
#include "gdb/link.h"

#include "util/writer.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum { CONTROL_C = 3, ESCAPE = '}', ESCAPE_BIT = 0x20 };

void link_init(struct link *link, int input, int output)
{
    *link = (struct link){
        .input = input, .output = output, .acknowledges = true, .sent = g_string_new(NULL)};
}

void link_clear(struct link *link)
{
    g_string_free(link->sent, TRUE);
}

/* Returns EOF at the end. */
static int peek_byte(struct link *link)
{
    while (link->next == link->end && !link->closed) {
        ssize_t got = read(link->input, link->buffer, sizeof link->buffer);
        link->closed = got == 0 || (got < 0 && errno != EINTR);
        link->next = 0;
        link->end = got > 0 ? (size_t)got : 0;
    }
    return link->closed ? EOF : (uint8_t)link->buffer[link->next];
}

static int take_byte(struct link *link)
{
    int byte = peek_byte(link);
    link->next += byte != EOF;
    return byte;
}

static void put(struct link *link, const char *bytes, size_t size)
{
    link->closed |= write_all(link->output, bytes, size) != 0;
}

/* After the '$'. Returns whether its checksum is right. */
static bool take_packet(struct link *link, GString *packet)
{
    unsigned sum = 0;
    g_string_truncate(packet, 0);
    for (int byte; (byte = take_byte(link)) != '#' && byte != EOF;) {
        if (byte == '$') {
            sum = 0;
            g_string_truncate(packet, 0);
            continue;
        }
        sum += (unsigned)byte;
        if (packet->len <= LINK_PACKET_SIZE)
            g_string_append_c(packet, (char)byte);
    }
    if (packet->len > LINK_PACKET_SIZE)
        g_string_truncate(packet, 0);
    int high = g_ascii_xdigit_value((char)take_byte(link));
    int low = g_ascii_xdigit_value((char)take_byte(link));
    return high == (int)(sum >> 4 & 15) && low == (int)(sum & 15);
}

bool link_receive(struct link *link, GString *packet)
{
    for (int byte; (byte = take_byte(link)) != EOF;) {
        if (byte == '-' && link->acknowledges)
            put(link, link->sent->str, link->sent->len);
        if (byte != '$')
            continue;
        bool whole = take_packet(link, packet);
        if (link->acknowledges && !link->closed)
            put(link, whole ? "+" : "-", 1);
        if (whole)
            return true;
    }
    return false;
}

void link_send(struct link *link, const GString *packet)
{
    GString *sent = g_string_assign(link->sent, "$");
    for (size_t i = 0; i < packet->len; i++) {
        char byte = packet->str[i];
        if (byte == '#' || byte == '$' || byte == ESCAPE || byte == '*') {
            g_string_append_c(sent, ESCAPE);
            byte ^= ESCAPE_BIT;
        }
        g_string_append_c(sent, byte);
    }
    uint8_t sum = 0;
    for (size_t i = 1; i < sent->len; i++)
        sum += (uint8_t)sent->str[i];
    g_string_append_printf(sent, "#%02x", sum);
    put(link, sent->str, sent->len);
}

bool link_interrupted(struct link *link)
{
    struct pollfd input = {.fd = link->input, .events = POLLIN};
    if (link->next == link->end && poll(&input, 1, 0) <= 0)
        return false;
    int byte = peek_byte(link);
    return byte == CONTROL_C || byte == EOF;
}

void append_hex(GString *text, const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    for (const uint8_t *byte = bytes; size-- > 0; byte++) {
        g_string_append_c(text, digits[*byte >> 4]);
        g_string_append_c(text, digits[*byte & 15]);
    }
}

bool take_number(const char **text, char end, uint64_t *number)
{
    const char *next = *text;
    for (*number = 0; g_ascii_isxdigit(*next) && !(*number >> 60); next++)
        *number = *number << 4 | (uint64_t)g_ascii_xdigit_value(*next);
    if (next == *text || *next != end)
        return false;
    *text = end ? next + 1 : next;
    return true;
}

char *text_from_hex(const char *digits)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (; g_ascii_isxdigit(digits[0]) && g_ascii_isxdigit(digits[1]); digits += 2)
        g_string_append_c(
            text, (char)(g_ascii_xdigit_value(digits[0]) << 4 | g_ascii_xdigit_value(digits[1])));
    return *digits ? NULL : g_string_free(g_steal_pointer(&text), FALSE);
}
