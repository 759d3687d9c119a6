/* page.c: put the page together from the files in page/, D3 and the data. */
#include "report/report.h"

#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");        \
    extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(report_html, PAGE_FOLDER "/page.html");
EMBED(report_style, PAGE_FOLDER "/page.css");
EMBED(report_d3, D3_SCRIPT);
EMBED(report_common, PAGE_FOLDER "/common.js");
EMBED(report_table, PAGE_FOLDER "/table.js");
EMBED(report_findings, PAGE_FOLDER "/findings.js");
EMBED(report_source, PAGE_FOLDER "/source.js");
EMBED(report_flame, PAGE_FOLDER "/flame.js");
EMBED(report_charts, PAGE_FOLDER "/charts.js");
EMBED(report_main, PAGE_FOLDER "/main.js");

static void write_element(struct writer *out, const char *name, const char *attributes,
                          const char *text)
{
    writer_printf(out, "<%s%s>\n", name, attributes);
    writer_text(out, text);
    writer_printf(out, "\n</%s>\n", name);
}

void report_write_page(struct writer *out, const json_t *data)
{
    const char *const scripts[] = {report_d3,     report_common, report_table,  report_findings,
                                   report_source, report_flame,  report_charts, report_main};
    g_autofree char *json = json_dumps(data, JSON_COMPACT);
    g_auto(GStrv) parts = g_strsplit(json, "<", -1); /* or a name could end the element */
    g_autofree char *escaped = g_strjoinv("\\u003c", parts);
    writer_text(out, report_html);
    write_element(out, "style", "", report_style);
    write_element(out, "script", " id=\"data\" type=\"application/json\"", escaped);
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++)
        write_element(out, "script", "", scripts[i]);
}
