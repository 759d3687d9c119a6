/* modules.c: store each file that code is mapped from, once, and answer the engine's question of
 * whether a mapping holds what --function or --module select. */
#include "launch/launch.h"
#include "record/recorder.h"
#include "symbols/extract.h"
#include "symbols/symbolizer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct module {
    uint32_t index;
    char *path;
    int file;      /* until its facts are read */
    GBytes *image; /* the vDSO has this instead */
    bool has_facts;
    struct elf_facts facts;
    GArray *segments;     /* of Elf64_Phdr */
    GArray *entry_points; /* of the selected function, as in the file */
    GArray *starts;       /* of all functions, if one is selected */
};

static void free_module(void *data)
{
    struct module *module = data;
    g_free(module->path);
    g_array_unref(module->segments);
    g_array_unref(module->entry_points);
    g_array_unref(module->starts);
    g_free(module);
}

void modules_start(struct recorder *recorder)
{
    recorder->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_module);
    recorder->mapped_modules = g_ptr_array_new();
}

static void read_facts(struct module *module)
{
    if (module->has_facts)
        return;
    if (module->image) {
        elf_facts_from_memory(g_bytes_get_data(module->image, NULL),
                              g_bytes_get_size(module->image), &module->facts);
        g_bytes_unref(module->image);
    } else if (module->file >= 0) {
        elf_facts_from_file(module->file, module->path, &module->facts);
        close(module->file);
    }
    module->has_facts = true;
}

static bool encode_module_job(struct recorder *recorder, struct encoder *encoder, struct job *job)
{
    (void)recorder;
    struct module *module = job->module;
    struct elf_facts *facts = &module->facts;
    read_facts(module);
    ff_module described = {.path = module->path,
                           .build_id = facts->build_id,
                           .build_id_size = facts->build_id_size,
                           .content_hash = facts->content_hash};
    bool encoded =
        encode_module(encoder, &described, facts->symbols, facts->symbol_count, &job->record);
    elf_facts_free(facts);
    return encoded;
}

GArray *modules_find_function(const ff_symbol *symbols, size_t count, const char *function)
{
    GArray *entry_points = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (size_t i = 0; i < count; i++)
        if (symbols[i].kind == FF_SYMBOL_FUNCTION && symbol_name_matches(symbols[i].name, function))
            g_array_append_val(entry_points, symbols[i].address);
    return entry_points;
}

void modules_mark_resolvers(GArray *entry_points, const struct elf_facts *facts)
{
    for (guint i = 0; i < entry_points->len; i++) {
        uint64_t *entry = &g_array_index(entry_points, uint64_t, i);
        *entry |= elf_facts_is_resolver(facts, *entry) ? ENTRY_IS_RESOLVER : 0;
    }
}

/* The sender's own descriptor works even if the file has been deleted. */
static int open_mapped_file(const struct message_mapping *mapping, int32_t pid, const char *path,
                            struct stat *facts)
{
    g_autofree char *descriptor = g_strdup_printf("/proc/%d/fd/%d", pid, mapping->file);
    const char *const names[] = {descriptor, path};
    for (size_t i = 0; i < G_N_ELEMENTS(names) && mapping->file >= 0; i++) {
        int file = open(names[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (file >= 0 && fstat(file, facts) == 0 && facts->st_dev == mapping->device &&
            facts->st_ino == mapping->inode)
            return file;
        if (file >= 0)
            close(file);
    }
    *facts = (struct stat){0};
    return -1;
}

static struct module *new_module(struct recorder *recorder, const char *path, int file,
                                 const uint8_t *image, size_t image_size)
{
    struct module *module = g_new0(struct module, 1);
    module->index = g_hash_table_size(recorder->modules);
    module->path = g_strdup(path);
    module->file = file;
    module->image = image_size ? g_bytes_new(image, image_size) : NULL;
    module->segments = g_array_new(FALSE, FALSE, sizeof(Elf64_Phdr));
    struct elf_headers headers;
    if (file >= 0 && elf_read_headers(file, &headers))
        g_array_append_vals(module->segments, headers.segments, headers.file.e_phnum);
    if (recorder->region->function)
        read_facts(module);
    module->entry_points = modules_find_function(module->facts.symbols, module->facts.symbol_count,
                                                 recorder->region->function);
    modules_mark_resolvers(module->entry_points, &module->facts);
    module->starts = functions_find_starts(module->facts.symbols, module->facts.symbol_count);

    struct job *job = g_new0(struct job, 1);
    *job = (struct job){.encode = encode_module_job, .module = module};
    pipeline_add(recorder, job);
    return module;
}

static uint64_t find_bias(const struct module *module, const struct message_mapping *mapping)
{
    uint64_t bias = mapping->start - mapping->file_offset;
    for (unsigned i = 0; i < module->segments->len; i++) {
        const Elf64_Phdr *segment = &g_array_index(module->segments, Elf64_Phdr, i);
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            segment->p_offset < mapping->file_offset + (mapping->end - mapping->start) &&
            mapping->file_offset < segment->p_offset + segment->p_filesz)
            return bias + segment->p_offset - segment->p_vaddr;
    }
    return bias;
}

void modules_select(struct recorder *recorder, const char *path, const GArray *entry_points,
                    const ff_mapping *mapping, struct mapping_reply *reply)
{
    const char *wanted = recorder->region->module;
    bool is_selected = wanted && module_matches(&(ff_module){.path = path}, wanted);
    uint32_t count = 0;
    for (unsigned i = 0; i < entry_points->len && count < CHANNEL_MAX_ENTRY_POINTS; i++) {
        uint64_t entry = g_array_index(entry_points, uint64_t, i);
        uint64_t address = (entry & ~ENTRY_IS_RESOLVER) + mapping->bias;
        if (address >= mapping->start && address < mapping->end)
            reply->entries[count++] = address | (entry & ENTRY_IS_RESOLVER);
    }
    if (count == CHANNEL_MAX_ENTRY_POINTS)
        recorder_warn(recorder, "--function: only the first %d matches in %s are recorded",
                      CHANNEL_MAX_ENTRY_POINTS, path);
    reply->entry_count = count;
    reply->is_selected_module = is_selected;
    recorder->function_was_found |= count > 0;
    recorder->module_was_found |= is_selected;
}

static struct module *find_module(struct recorder *recorder, const struct message_mapping *mapping,
                                  int32_t pid, const char *path, size_t size)
{
    struct stat facts;
    int file = open_mapped_file(mapping, pid, path, &facts);
    char *key = g_strdup_printf("%lx %lx %lx %lx.%lx %s", mapping->device, mapping->inode,
                                facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec, path);
    struct module *module = g_hash_table_lookup(recorder->modules, key);
    if (module) {
        g_free(key);
        if (file >= 0)
            close(file);
        return module;
    }
    size_t path_size = strlen(path) + 1;
    module = new_module(recorder, path, file, (const uint8_t *)path + path_size, size - path_size);
    g_hash_table_insert(recorder->modules, key, module);
    return module;
}

bool modules_add_mapping(struct recorder *recorder, const uint8_t *message, size_t size)
{
    struct message_mapping head;
    if (size < sizeof head)
        return false;
    memcpy(&head, message, sizeof head);
    const struct image *image = image_at(recorder, head.image);
    const char *path = (const char *)message + sizeof head;
    GPtrArray *modules = recorder->mapped_modules;
    if (!image || head.original > modules->len ||
        (!head.original && !memchr(path, 0, size - sizeof head)))
        return false;
    struct module *module =
        head.original ? g_ptr_array_index(modules, head.original - 1)
                      : find_module(recorder, &head, image->pid, path, size - sizeof head);
    if (!module)
        return false;
    g_ptr_array_add(modules, head.original ? NULL : module);

    ff_mapping mapping = {.start = head.start,
                          .end = head.end,
                          .file_offset = head.file_offset,
                          .bias = find_bias(module, &head)};
    functions_add_mapping(recorder, modules->len - 1, module->starts, mapping.bias);
    struct buffer record = {0};
    struct encoder *encoder = recorder->encoder;
    pipeline_add_record(
        recorder,
        head.original
            ? encode_repeat(encoder, image->in_file, head.original - 1, head.start, &record)
            : encode_mapping(encoder, &mapping, image->in_file, module->index, &record),
        &record);
    modules_select(recorder, module->path, module->entry_points, &mapping,
                   &recorder->channel->mapping_reply);
    return true;
}
