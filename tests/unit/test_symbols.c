/* test_symbols.c: symbols of this very process, checked against the compiler and the loader. */
#include "abi/syscalls.h"
#include "symbols/debug_info.h"
#include "symbols/disassemble.h"
#include "symbols/extract.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cmocka.h>

long test_variable[3];
_Thread_local int test_thread_variable;

static struct elf_facts facts_of(const char *path)
{
    struct elf_facts facts;
    int file = open(path, O_RDONLY);
    assert_true(elf_facts_from_file(file, path, &facts));
    close(file);
    for (size_t i = 1; i < facts.symbol_count; i++)
        assert_true(facts.symbols[i - 1].address <= facts.symbols[i].address);
    return facts;
}

static const ff_symbol *symbol_named(const struct elf_facts *facts, const char *name,
                                     ff_symbol_kind kind)
{
    for (size_t i = 0; i < facts->symbol_count; i++)
        if (facts->symbols[i].kind == kind && strcmp(facts->symbols[i].name, name) == 0)
            return &facts->symbols[i];
    fail_msg("no symbol %s of kind %d", name, kind);
    abort();
}

static void own_symbols(G_GNUC_UNUSED void **state)
{
    struct elf_facts facts = facts_of("/proc/self/exe");
    const ff_symbol *function = symbol_named(&facts, "own_symbols", FF_SYMBOL_FUNCTION);
    const ff_symbol *variable = symbol_named(&facts, "test_variable", FF_SYMBOL_OBJECT);
    assert_int_equal(variable->address - function->address,
                     (uintptr_t)test_variable - (uintptr_t)own_symbols);
    assert_true(variable->size >= sizeof test_variable);
    assert_int_equal(symbol_named(&facts, "test_thread_variable", FF_SYMBOL_TLS)->size,
                     sizeof(int));

    const char *stub = (const char *)own_symbols - function->address +
                       symbol_named(&facts, "getpid", FF_SYMBOL_PLT)->address;
    assert_int_equal(((pid_t(*)(void))stub)(), getpid());
    elf_facts_free(&facts);
}

static __attribute__((noinline, used)) unsigned own_line(void)
{
    return __LINE__;
}

static void lines_of_an_unchanged_file(G_GNUC_UNUSED void **state)
{
    struct elf_facts facts = facts_of("/proc/self/exe");
    const ff_symbol *function = symbol_named(&facts, "own_line", FF_SYMBOL_FUNCTION);
    ff_module module = {0, "/proc/self/exe", facts.build_id, facts.build_id_size, 0};
    struct debug_info *table = debug_info_open(NULL, &module, elf_file_open(module.path), GAP_GONE);
    unsigned wanted = own_line();
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    assert_int_equal(debug_info_find_line(table, "symbols.c", wanted, addresses), 0);
    assert_int_equal(debug_info_find_line(table, "unit/test_symbols.c", wanted, addresses), wanted);
    assert_in_range(g_array_index(addresses, uint64_t, 0), function->address,
                    function->address + function->size - 1);
    ff_source_line line = debug_info_line(table, function->address);
    assert_true(g_str_has_suffix(line.file, "/test_symbols.c"));
    assert_in_range(line.line, wanted - 2, wanted + 1);
    debug_info_close(table);

    table = debug_info_open(NULL, &module, (struct elf_file){0}, GAP_GONE);
    assert_int_equal(table->gap, GAP_GONE);
    assert_null(debug_info_line(table, function->address).file);
    assert_int_equal(debug_info_find_line(table, "test_symbols.c", wanted, addresses), 0);
    debug_info_close(table);
    elf_facts_free(&facts);
}

static void library_symbols(G_GNUC_UNUSED void **state)
{
    Dl_info library;
    assert_true(dladdr((void *)getppid, &library));
    int input = fcntl(STDIN_FILENO, F_GETFD);
    struct elf_facts facts = facts_of(library.dli_fname);
    assert_int_equal(fcntl(STDIN_FILENO, F_GETFD), input); /* libdwfl, misused, closes it */
    const ff_symbol *symbol = symbol_named(&facts, "getppid", FF_SYMBOL_FUNCTION);
    assert_ptr_equal((char *)library.dli_fbase + symbol->address, library.dli_saddr);
    assert_true(facts.build_id_size > 0);

    symbol = symbol_named(&facts, "malloc", FF_SYMBOL_FUNCTION);
    assert_true(symbol[-1].address < symbol->address); /* it comes before __libc_malloc */
    assert_true(symbol_named(&facts, "strlen", FF_SYMBOL_FUNCTION)->size > 0); /* an ifunc */
    elf_facts_free(&facts);
}

static void symbols_from_memory(G_GNUC_UNUSED void **state)
{
    const Elf64_Ehdr *vdso = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));
    size_t size = vdso->e_shoff + vdso->e_shnum * sizeof(Elf64_Shdr);
    struct elf_facts facts;
    assert_true(elf_facts_from_memory(vdso, size, &facts));
    assert_true(symbol_named(&facts, "clock_gettime", FF_SYMBOL_FUNCTION)->size > 0);
    elf_facts_free(&facts);
    assert_false(elf_facts_from_memory("#!/bin/sh\n", 10, &facts));
    assert_int_equal(facts.symbol_count, 0);
}

/* The test is mostly for the sanitizers. */
static void damaged_files_give_sorted_symbols(G_GNUC_UNUSED void **state)
{
    g_autofree char *whole = NULL;
    size_t size, with_symbols = 0;
    assert_true(g_file_get_contents("/bin/true", &whole, &size, NULL));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 300; round++) {
        g_autofree char *copy = g_memdup2(whole, size);
        for (int i = 0; i < 100; i++)
            copy[g_rand_int_range(random, 0, (int)size)] = (char)g_rand_int(random);
        struct elf_facts facts;
        elf_facts_from_memory(copy, size, &facts);
        for (size_t i = 1; i < facts.symbol_count; i++)
            assert_true(facts.symbols[i - 1].address <= facts.symbols[i].address);
        with_symbols += facts.symbol_count > 0;
        elf_facts_free(&facts);
    }
    assert_true(with_symbols > 100);
}

static void names_match(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *symbol, *wanted;
        bool matches;
    } cases[] = {
        {"parse", "parse", true},
        {"parse_line", "parse", false},
        {"parse.isra.0.part.1", "parse", true},
        {"parse.cold", "parse", false},
        {"parse.part.0.cold", "parse", false},
        {"parse.cold", "parse.cold", true},
        {"counter.0", "counter", true},
        {"memcpy@@GLIBC_2.14", "memcpy", true},
        {"main.main", "main", false},
        {"", "", false},
        {"_ZN2ns4stepEi", "ns::step", true},
        {"_ZN2ns4stepEi", "ns::step(int)", true},
        {"_ZN2ns4stepEi", "ns::step(long)", false},
        {"_ZN2ns4stepEi", "ns", false},
        {"_ZN2ns4stepEi.isra.0", "ns::step(int)", true},
        {"_ZN2ns4stepEi.cold", "ns::step", false},
        {"_Z3addIiET_S0_S0_", "add", true},
        {"_Z4nameB5cxx11v", "name", true},
        {"_ZN3BoxIiE3getEv", "Box", false},
        {"_ZN4demo4main17h0123456789abcdefE", "demo::main", true},
        {"_ZN3BoxIiE3getEv", "Box::get", true},
        {"_ZN1r12Bag$LT$T$GT$3get17h435234d8e034ff10E", "r::Bag::get", true},
        {"_ZN1r5other25_$LT$impl$u20$r..Cart$GT$3far17h484646385117d9c4E", "r::Cart::far", true},
        {"_ZN34_$LT$r..Cart$u20$as$u20$r..Pay$GT$6settle17h7e8c3ac020ea54c6E", "r::Cart::settle",
         true},
        {"_ZN1r5price17h4b6aa396f4f93349E.llvm.1234", "r::price", true},
        {"_ZN1r5price28_$u7b$$u7b$closure$u7d$$u7d$17h21fbac94b6e0b926E", "r::price", false},
        {"_RINvCs6GmmlP4bgsG_1r5pricehEB2_", "r::price", true},
        {"_RINvCs6GmmlP4bgsG_1r5pricehEB2_", "r::price::<u8>", true},
        {"_RINvCs6GmmlP4bgsG_1r5pricehEB2_", "r::price::<u32>", false},
        {"_RINvCs6GmmlP4bgsG_1r5pricehEB2_", "r::pri", false},
        {"_RNCINvCs6GmmlP4bgsG_1r5pricehE0B4_", "r::price", false},
        {"_RNvMCs6GmmlP4bgsG_1rNtB2_4Cart3pay", "r::Cart::pay", true},
        {"_RNvMCs6GmmlP4bgsG_1rNtB2_4Cart3pay", "r::Cart", false},
        {"_RNvMs_Cs6GmmlP4bgsG_1rINtB4_3BagFhEyE3getB4_", "r::Bag::get", true},
        {"_RINvMs_Cs6GmmlP4bgsG_1rINtB5_3BaghE3mapyEB5_", "r::Bag::map", true},
        {"_RNvYNtCs6GmmlP4bgsG_1r4CartNtB4_3Pay3tipB4_", "r::Pay::tip", true},
        {"_RNvYNtCs6GmmlP4bgsG_1r4CartNtB4_3Pay3tipB4_", "r::Cart::tip", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        if (symbol_name_matches(cases[i].symbol, cases[i].wanted) != cases[i].matches)
            fail_msg("'%s' against '%s'", cases[i].symbol, cases[i].wanted);
}

static void instructions_as_text(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *bytes;
        uint8_t length;
        const char *text;
    } cases[] = {
        {"\x48\x89\xe5", 3, "mov %rsp, %rbp"},
        {"\x8b\x44\x8b\xfc", 4, "mov -0x4(%rbx,%rcx,4), %eax"},
        {"\x48\x8d\x05\x10\x00\x00\x00", 7, "lea 0x10(%rip), %rax"},
        {"\xe8\x0b\x00\x00\x00", 5, "call 0x1010"},
        {"\x06", 1, "(bad)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ff_instruction instruction = {
            0x1000, (const uint8_t *)cases[i].bytes, cases[i].length, 0, false, false};
        char text[DISASSEMBLY_SIZE];
        disassemble(&instruction, text);
        assert_string_equal(text, cases[i].text);
    }
}

static void system_calls(G_GNUC_UNUSED void **state)
{
    assert_string_equal(syscall_name(SYS_openat), "openat");
    assert_string_equal(syscall_label(9999).text, "syscall_9999");
    assert_int_equal(syscall_argument_count(SYS_getpid), 0);
    assert_int_equal(syscall_argument_count(SYS_write), 3);
    assert_int_equal(syscall_argument_count(UINT64_MAX), 6);
    assert_string_equal(syscall_error_name(-ENOENT), "ENOENT");
    assert_null(syscall_error_name(-5000));

    ff_event event = {.data = (const uint8_t *)"old\0new", .data_size = 8};
    event.syscall.number = SYS_renameat;
    assert_null(syscall_path_argument(&event, 0));
    assert_string_equal(syscall_path_argument(&event, 1), "old");
    assert_string_equal(syscall_path_argument(&event, 3), "new");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(own_symbols),
        cmocka_unit_test(lines_of_an_unchanged_file),
        cmocka_unit_test(library_symbols),
        cmocka_unit_test(symbols_from_memory),
        cmocka_unit_test(damaged_files_give_sorted_symbols),
        cmocka_unit_test(names_match),
        cmocka_unit_test(instructions_as_text),
        cmocka_unit_test(system_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
