/* value.c: make values, take them apart, and read them. */
#include "model/values/value.h"

#include <math.h>
#include <string.h>

enum { DEEPEST_BASE = 64 };

static struct piece *start_value(const struct machine *machine, const struct type *type,
                                 struct value *value)
{
    value->type = type;
    value->machine = machine;
    value->bit_offset = value->bit_size = 0;
    value->count = 1;
    return value->pieces;
}

void value_in_memory(const struct machine *machine, const struct type *type, uint64_t address,
                     struct value *value)
{
    *start_value(machine, type, value) =
        (struct piece){PIECE_MEMORY, .size = type->size, .address = address};
}

static void value_of_bytes(const struct machine *machine, const struct type *type,
                           const void *bytes, size_t size, struct value *value)
{
    struct piece *piece = start_value(machine, type, value);
    *piece = (struct piece){PIECE_NUMBER, .size = size, .number_bytes = {0}};
    memcpy(piece->number_bytes, bytes, size);
}

void value_of_integer(const struct machine *machine, const struct type *type, __int128 number,
                      struct value *value)
{
    if (type->kind == TYPE_BOOL)
        number = number != 0;
    value_of_bytes(machine, type, &number, MIN(type->size, sizeof number), value);
}

void value_of_real(const struct machine *machine, const struct type *type, long double number,
                   struct value *value)
{
    if (type->kind == TYPE_BOOL)
        value_of_integer(machine, type, number != 0, value);
    else if (!type_is_real(type))
        value_of_integer(machine, type, fabsl(number) < 0x1p127L ? (__int128)number : 0, value);
    else if (type->kind == TYPE_X87)
        value_of_bytes(machine, type, &number, 10, value);
    else if (type->size == sizeof(float))
        value_of_bytes(machine, type, &(float){(float)number}, type->size, value);
    else if (type->size == sizeof(double))
        value_of_bytes(machine, type, &(double){(double)number}, type->size, value);
    else
        value_of_bytes(machine, type, &(__float128){number}, type->size == 16 ? 16 : 0, value);
}

static struct piece piece_part(struct piece piece, uint64_t offset, uint64_t size)
{
    if (piece.kind == PIECE_NUMBER)
        memmove(piece.number_bytes, piece.number_bytes + offset, size);
    else if (piece.kind == PIECE_BYTES)
        piece.bytes += offset;
    else
        piece.address += offset;
    piece.size = size;
    return piece;
}

static void take_part(const struct value *whole, const struct type *type, uint64_t offset,
                      uint64_t size, struct value *part)
{
    uint64_t address;
    if (value_address(whole, &address)) { /* an array may reach past the end of its type */
        value_in_memory(whole->machine, type, address + offset, part);
        part->pieces->size = size;
        return;
    }
    unsigned count = 0;
    for (unsigned i = 0; i < whole->count && size; i++) {
        uint64_t skipped = MIN(offset, whole->pieces[i].size);
        uint64_t taken = MIN(size, whole->pieces[i].size - skipped);
        if (taken)
            part->pieces[count++] = piece_part(whole->pieces[i], skipped, taken);
        offset -= skipped;
        size -= taken;
    }
    start_value(whole->machine, type, part);
    part->count = count;
}

void value_part(const struct value *whole, const struct type *type, uint64_t offset,
                struct value *part)
{
    take_part(whole, type, offset, type->size, part);
}

static bool read_word(const struct machine *machine, uint64_t address, uint64_t *word)
{
    return machine->read(machine->context, address, sizeof *word, 0, word) == sizeof *word;
}

void value_member(const struct value *whole, const struct member *member, struct value *part)
{
    uint64_t offset = member->offset, table;
    bool is_found = !member->is_virtual || (value_read(whole, sizeof table, &table) &&
                                            read_word(whole->machine, table - offset, &offset));
    uint64_t size =
        member->bit_size ? (member->bit_offset + member->bit_size + 7U) / 8 : member->type->size;
    take_part(whole, member->type, offset, size, part);
    part->bit_offset = member->bit_offset;
    part->bit_size = member->bit_size;
    part->count *= is_found;
}

/* A class's own members hide those of its bases. */
static bool find_member(const struct value *whole, const char *name, unsigned depth,
                        struct value *part)
{
    const struct member *members = whole->type->members;
    size_t count = type_is_record(whole->type) ? whole->type->member_count : 0;
    for (const struct member *member = members; member < members + count; member++) {
        if (g_strcmp0(member->is_base ? member->type->name : member->name, name) == 0) {
            value_member(whole, member, part);
            return true;
        }
    }
    for (size_t i = count; i-- > 0 && depth < DEEPEST_BASE;) {
        struct value inner;
        if (members[i].name)
            continue;
        value_member(whole, &members[i], &inner);
        if (find_member(&inner, name, depth + 1, part))
            return true;
    }
    return false;
}

bool value_member_named(const struct value *whole, const char *name, struct value *part)
{
    return find_member(whole, name, 0, part);
}

bool value_address(const struct value *value, uint64_t *address)
{
    if (value->count != 1 || value->pieces->kind != PIECE_MEMORY ||
        (value->pieces->size < value->type->size && !value->bit_size))
        return false;
    *address = value->pieces->address;
    return true;
}

static bool read_piece(const struct machine *machine, const struct piece *piece, size_t size,
                       void *bytes)
{
    switch (piece->kind) {
    case PIECE_MEMORY:
        return machine->read(machine->context, piece->address, size, 0, bytes) == size;
    case PIECE_REGISTER:
        return machine->read_register(machine->context, piece->number, piece->address, size, bytes);
    case PIECE_NUMBER:
    case PIECE_BYTES:
        memcpy(bytes, piece->kind == PIECE_NUMBER ? piece->number_bytes : piece->bytes, size);
        return true;
    default:
        return false;
    }
}

bool value_read(const struct value *value, size_t size, void *bytes)
{
    size_t done = 0;
    for (unsigned i = 0; i < value->count && done < size; i++) {
        size_t length = MIN(value->pieces[i].size, size - done);
        if (!read_piece(value->machine, &value->pieces[i], length, (uint8_t *)bytes + done))
            return false;
        done += length;
    }
    return done == size;
}

bool value_integer(const struct value *value, __int128 *number)
{
    unsigned __int128 bits = 0;
    uint64_t width = value->bit_size ? value->bit_size : 8 * value->type->size;
    uint64_t end = value->bit_offset + width;
    if (!width || end > 128 || !value_read(value, (end + 7) / 8, &bits))
        return false;
    bits <<= 128 - end;
    *number = value->type->is_signed ? (__int128)bits >> (128 - width)
                                     : (__int128)(bits >> (128 - width));
    return true;
}

static long double real_of_half(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    long double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                       : exponent     ? (1024 + fraction) * 0x1p-25L * (1U << exponent)
                                      : fraction * 0x1p-24L;
    return bits >> 15 ? -size : size;
}

bool value_real(const struct value *value, long double *number)
{
    const struct type *type = value->type;
    union {
        __int128 integer;
        uint16_t half;
        float single;
        double twice;
        long double extended;
        __float128 quad;
    } bits = {0};
    if (type_is_real(type) ? !value_read(value, type->kind == TYPE_X87 ? 10 : type->size, &bits)
                           : !value_integer(value, &bits.integer))
        return false;
    *number = !type_is_real(type)      ? (long double)bits.integer
              : type->kind == TYPE_X87 ? bits.extended
              : type->size == 2        ? real_of_half(bits.half)
              : type->size == 4        ? bits.single
              : type->size == 8        ? bits.twice
                                       : (long double)bits.quad;
    return true;
}

bool value_is_optimized_out(const struct value *value)
{
    for (unsigned i = 0; i < value->count; i++)
        if (value->pieces[i].kind == PIECE_MISSING)
            return true;
    return value->count == 0;
}
