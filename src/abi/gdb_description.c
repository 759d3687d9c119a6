/* gdb_description.c: GDB's "target description" of x86-64 Linux.
 */
#include "abi/gdb_layout.h"

/* `names` is a list, or a pattern whose # stands for each number from `first` to `last`. */
static const struct group {
    const char *feature; /* NULL to stay in the last */
    const char *names, *type;
    unsigned bits;
    enum register_set set;
    unsigned first, last;
} groups[] = {
    {"core", "rax rbx rcx rdx rsi rdi", "int64", 64, REGISTERS_STORED, 0, 0},
    {NULL, "rbp rsp", "data_ptr", 64, REGISTERS_STORED, 0, 0},
    {NULL, "r#", "int64", 64, REGISTERS_STORED, 8, 15},
    {NULL, "rip", "code_ptr", 64, REGISTERS_STORED, 0, 0},
    {NULL, "eflags", "flags", 32, REGISTERS_BASIC, 0, 0},
    {NULL, "cs ss ds es fs gs", "int32", 32, REGISTERS_BASIC, 0, 0},
    {NULL, "st#", "i387_ext", 80, REGISTERS_BASIC, 0, 7},
    {NULL, "fctrl fstat ftag fiseg fioff foseg fooff fop", "int", 32, REGISTERS_BASIC, 0, 0},
    {"sse", "xmm#", "vec128", 128, REGISTERS_STORED, 0, 15},
    {NULL, "mxcsr", "int", 32, REGISTERS_BASIC, 0, 0},
    {"linux", "orig_rax", "int", 64, REGISTERS_BASIC, 0, 0},
    {"segments", "fs_base gs_base", "int", 64, REGISTERS_STORED, 0, 0},
    {"avx", "ymm#h", "uint128", 128, REGISTERS_AVX, 0, 15},
    {"avx512", "xmm#", "vec128", 128, REGISTERS_AVX512, 16, 31},
    {NULL, "ymm#h", "uint128", 128, REGISTERS_AVX512, 16, 31},
    {NULL, "k#", "uint64", 64, REGISTERS_AVX512, 0, 7},
    {NULL, "zmm#h", "v2ui128", 256, REGISTERS_AVX512, 0, 31},
};

GArray *gdb_described_registers(enum register_set most)
{
    GArray *registers = g_array_new(FALSE, FALSE, sizeof(struct gdb_described));
    for (unsigned i = 0; i < G_N_ELEMENTS(groups) && groups[i].set <= most; i++) {
        g_auto(GStrv) parts = g_strsplit_set(groups[i].names, " #", -1);
        unsigned count =
            groups[i].last ? groups[i].last - groups[i].first + 1 : g_strv_length(parts);
        for (unsigned n = 0; n < count; n++) {
            struct gdb_described described = {
                .size = groups[i].bits / 8, .set = groups[i].set, .group = i};
            if (groups[i].last)
                g_snprintf(described.name, sizeof described.name, "%s%u%s", parts[0],
                           groups[i].first + n, parts[1]);
            else
                g_strlcpy(described.name, parts[n], sizeof described.name);
            g_array_append_val(registers, described);
        }
    }
    return registers;
}

static void describe_vectors(GString *xml)
{
    static const struct {
        const char *name, *element;
        unsigned count;
    } views[] = {
        {"v4_float", "ieee_single", 4}, {"v2_double", "ieee_double", 2}, {"v16_int8", "int8", 16},
        {"v8_int16", "int16", 8},       {"v4_int32", "int32", 4},        {"v2_int64", "int64", 2},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++)
        g_string_append_printf(xml, "<vector id=\"%s\" type=\"%s\" count=\"%u\"/>\n", views[i].name,
                               views[i].element, views[i].count);
    g_string_append(xml, "<union id=\"vec128\">\n");
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++)
        g_string_append_printf(xml, "<field name=\"%s\" type=\"%s\"/>\n", views[i].name,
                               views[i].name);
    g_string_append(xml, "<field name=\"uint128\" type=\"uint128\"/></union>\n"
                         "<vector id=\"v2ui128\" type=\"uint128\" count=\"2\"/>\n");
}

static void describe_flags(GString *xml)
{
    static const char *const names[] = {"CF", [2] = "PF", [4] = "AF", [6] = "ZF",  "SF",       "TF",
                                        "IF", "DF",       "OF",       [18] = "AC", [21] = "ID"};
    g_string_append(xml, "<flags id=\"flags\" size=\"4\">\n");
    for (size_t bit = 0; bit < G_N_ELEMENTS(names); bit++)
        if (names[bit])
            g_string_append_printf(xml, "<field name=\"%s\" start=\"%zu\" end=\"%zu\"/>\n",
                                   names[bit], bit, bit);
    g_string_append(xml, "</flags>\n");
}

/* GDB prints a blank whose lowest bit is set as {<unavailable>}, and computes nothing from it. It
 * aborts unless some register has the x87's type. */
static void describe_blanks(GString *xml)
{
    g_string_append(xml, "<enum id=\"blank\" size=\"4\">"
                         "<evalue name=\"&lt;unavailable&gt;\" value=\"1\"/></enum>\n");
    for (const unsigned *bits = (const unsigned[]){32, 80, 0}; *bits; bits++)
        g_string_append_printf(xml,
                               "<struct id=\"blank%u\" size=\"%u\">"
                               "<field name=\"\" start=\"0\" end=\"0\" type=\"blank\"/></struct>\n",
                               *bits, *bits / 8);
    g_string_append(xml, "<reg name=\"unused\" bitsize=\"80\" type=\"i387_ext\"/>\n");
}

char *gdb_target_description(enum register_set most, enum register_set held, bool has_blanks)
{
    g_autoptr(GArray) registers = gdb_described_registers(most);
    GString *xml =
        g_string_new("<target><architecture>i386:x86-64</architecture><osabi>GNU/Linux</osabi>\n");
    const struct group *group = NULL;
    unsigned number = 0, feature_count = 0;
    for (guint i = 0; i < registers->len; i++) {
        const struct gdb_described *described = &g_array_index(registers, struct gdb_described, i);
        bool opens_feature = group != &groups[described->group] && groups[described->group].feature;
        group = &groups[described->group];
        feature_count += opens_feature;
        if (opens_feature)
            g_string_append_printf(xml, "%s<feature name=\"org.gnu.gdb.i386.%s\">\n",
                                   i ? "</feature>" : "", group->feature);
        if (i == 0)
            describe_flags(xml);
        if (i == 0 && has_blanks)
            describe_blanks(xml);
        if (opens_feature && strcmp(group->type, "vec128") == 0)
            describe_vectors(xml);
        bool is_blank = has_blanks && group->set > held && feature_count == 1;
        g_autofree char *type =
            is_blank ? g_strdup_printf("blank%u", group->bits) : g_strdup(group->type);
        g_string_append_printf(xml, "<reg name=\"%s\" bitsize=\"%u\" type=\"%s\" regnum=\"%u\"/>\n",
                               described->name, group->bits, type,
                               group->set <= held ? number++ : UINT_MAX);
    }
    return g_string_free(g_string_append(xml, "</feature></target>\n"), FALSE);
}
