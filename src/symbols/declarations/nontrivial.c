/* nontrivial.c: tell from a class's functions how C++ passes it, since gcc does not say. */
#include "symbols/declarations/reader.h"

#include <string.h>

/* A constructor has the class's name, without a template's arguments. */
static bool is_constructor(Dwarf_Die *class, const char *name)
{
    const char *own = dwarf_diename(class);
    return own && g_str_has_prefix(own, name) && strchr("<", own[strlen(name)]);
}

static bool is_reference_to(Dwarf_Die *parameter, Dwarf_Die *class)
{
    Dwarf_Die type;
    if (!entry_reference(parameter, DW_AT_type, &type) || dwarf_peel_type(&type, &type) != 0 ||
        (dwarf_tag(&type) != DW_TAG_reference_type &&
         dwarf_tag(&type) != DW_TAG_rvalue_reference_type))
        return false;
    return entry_reference(&type, DW_AT_type, &type) && dwarf_peel_type(&type, &type) == 0 &&
           g_strcmp0(dwarf_diename(&type), dwarf_diename(class)) == 0;
}

static bool copies_or_moves(Dwarf_Die *constructor, Dwarf_Die *class)
{
    unsigned count = 0;
    bool takes_own = false;
    FOR_EACH_CHILD (child, constructor) {
        if (dwarf_tag(child) == DW_TAG_formal_parameter && !dwarf_hasattr(child, DW_AT_artificial))
            takes_own = ++count == 1 && is_reference_to(child, class);
    }
    return takes_own;
}

bool class_is_nontrivial(Dwarf_Die *class)
{
    unsigned copiers = 0, deleted = 0;
    FOR_EACH_CHILD (child, class) {
        const char *name = dwarf_tag(child) == DW_TAG_subprogram ? dwarf_diename(child) : NULL;
        if (!name)
            continue;
        if (entry_number(child, DW_AT_virtuality, 0))
            return true;
        bool is_copier = is_constructor(class, name) && copies_or_moves(child, class);
        bool is_deleted = dwarf_hasattr(child, DW_AT_deleted);
        if ((is_copier || name[0] == '~') && !is_deleted &&
            !dwarf_hasattr(child, DW_AT_artificial) &&
            entry_number(child, DW_AT_defaulted, DW_DEFAULTED_no) != DW_DEFAULTED_in_class)
            return true;
        copiers += is_copier;
        deleted += is_copier && is_deleted;
    }
    return copiers && copiers == deleted;
}
