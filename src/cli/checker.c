/* checker.c: what `check` and `races` share: their options, their output and their exit status. */
#include "cli/checker.h"

#include "print/findings.h"

static ff_status print(const struct checker *checker, const struct findings_report *report,
                       ff_error *error)
{
    struct writer *out;
    ff_status status = cli_open_output(report->view, NULL, &out, error);
    if (status == FF_OK && checker->sarif)
        json_write(out, findings_sarif(report));
    else if (status == FF_OK && checker->json)
        json_write(out, findings_json(report));
    else if (status == FF_OK)
        findings_print(out, report);
    return writer_finish(out, status, error);
}

static bool has_sure_finding(const ff_findings *findings)
{
    const ff_finding *finding;
    for (size_t i = 0; (finding = ff_findings_at(findings, i)); i++)
        if (finding->kind != FF_FINDING_POSSIBLE_RACE)
            return true;
    return false;
}

int checker_run(const struct checker *checker, const char *path)
{
    if (checker->json && checker->sarif)
        return cli_fail("--json and --sarif cannot be used together");
    g_autoptr(ff_suppressions) suppressions = NULL;
    g_autoptr(view_t) view = NULL;
    ff_error error, gap;
    ff_status status =
        ff_suppressions_read((const char *const *)checker->suppressions, &suppressions, &error);
    if (status == FF_OK)
        status = cli_open_view(path, NULL, NEED_TABLES, &view, &error);
    if (status == FF_OK)
        status = findings_need_whole_run(view, checker->finds_races ? "races" : "check", &error);
    if (status != FF_OK)
        return cli_fail("%s", error.text);

    g_autoptr(ff_findings) findings = findings_new(view);
    status = checker->find(view, checker->options, findings, &gap);
    if (status == FF_OK)
        status = findings_need_complete(view, &gap);
    if (status != FF_OK && status != FF_ERR_UNAVAILABLE)
        return cli_fail("%s", gap.text);
    const struct findings_report report = {view, findings, checker->finds_races,
                                           status == FF_OK ? NULL : gap.text};
    if (findings_finish(findings, suppressions, &error) != FF_OK)
        return cli_fail("%s", error.text);
    /* An empty list would pass for a clean run. */
    if ((!report.unchecked || checker->sarif || ff_findings_at(findings, 0)) &&
        print(checker, &report, &error) != FF_OK)
        return cli_fail("%s", error.text);
    if (report.unchecked)
        return cli_fail("%s", report.unchecked);
    return has_sure_finding(findings) ? EXIT_NEGATIVE : 0;
}
