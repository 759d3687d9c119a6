/* types.c: the types that need no debug information, and the links between types. */
#include "symbols/declarations/types.h"

#include <glib.h>
#include <string.h>

#define SCALAR(its_kind, its_name, bytes, has_sign)                                                \
    {                                                                                              \
        .kind = (its_kind), .name = (its_name), .size = (bytes), .alignment = (bytes),             \
        .is_signed = (has_sign)                                                                    \
    }

static struct {
    struct type type;
    const char *other_names; /* each between commas */
} builtins[] = {
    {SCALAR(TYPE_VOID, "void", 0, false), ""},
    {SCALAR(TYPE_INTEGER, "int", 4, true), ",signed,signed int,int32_t,"},
    {SCALAR(TYPE_INTEGER, "unsigned int", 4, false), ",unsigned,uint32_t,"},
    {SCALAR(TYPE_INTEGER, "long", 8, true),
     ",long int,signed long,long long,long long int,int64_t,intptr_t,ssize_t,ptrdiff_t,"},
    {SCALAR(TYPE_INTEGER, "unsigned long", 8, false),
     ",unsigned long int,unsigned long long,unsigned long long int,uint64_t,uintptr_t,size_t,"},
    {SCALAR(TYPE_BOOL, "bool", 1, false), ",_Bool,"},
    {SCALAR(TYPE_CHARACTER, "char", 1, true), ",signed char,int8_t,"},
    {SCALAR(TYPE_CHARACTER, "unsigned char", 1, false), ",uint8_t,"},
    {SCALAR(TYPE_INTEGER, "short", 2, true), ",short int,signed short,int16_t,"},
    {SCALAR(TYPE_INTEGER, "unsigned short", 2, false), ",unsigned short int,uint16_t,"},
    {SCALAR(TYPE_INTEGER, "__int128", 16, true), ""},
    {SCALAR(TYPE_INTEGER, "unsigned __int128", 16, false), ""},
    {SCALAR(TYPE_FLOAT, "float", 4, true), ""},
    {SCALAR(TYPE_FLOAT, "double", 8, true), ""},
    {SCALAR(TYPE_X87, "long double", 16, true), ""},
};

const struct type *type_builtin(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(builtins); i++)
        if (strcmp(builtins[i].type.name, name) == 0)
            return &builtins[i].type;
    g_autofree char *listed = g_strconcat(",", name, ",", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(builtins); i++)
        if (strstr(builtins[i].other_names, listed))
            return &builtins[i].type;
    return NULL;
}

const struct type *type_target(const struct type *type)
{
    if (!type->target)
        ((struct type *)type)->target = type->read_target(type);
    return type->target;
}

const struct type *type_pointer_to(const struct type *target)
{
    static GMutex lock;
    if (target->pointer)
        return target->pointer;
    g_mutex_lock(&lock);
    if (!target->pointer) {
        struct type pointer = {.kind = TYPE_POINTER, .size = 8, .alignment = 8, .target = target};
        ((struct type *)target)->pointer = g_memdup2(&pointer, sizeof pointer);
    }
    g_mutex_unlock(&lock);
    return target->pointer;
}

void type_free(void *type)
{
    for (const struct type *next; type; type = (void *)next) {
        next = ((struct type *)type)->pointer;
        g_free(type);
    }
}
