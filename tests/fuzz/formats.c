/* A format for squeue or sacct, in each of the three styles; and on a second line, a job's name. */
#include "base/size.h"
#include "cmd/slurm/sacct_columns.h"
#include "cmd/slurm/squeue_columns.h"
#include "fuzz.h"

#include <string.h>

static JobRow list(const Job *job, const QueueStatus *status)
{
    static JobList site;
    if (!site.zone)
        site =
            (JobList){{NOW, "lab"}, fuzz_site(ENGINE_LOCAL)->zone, .no_steps = g_ptr_array_new()};
    return (JobRow){.job = *job, .status = *status, .steps = site.no_steps, .list = &site};
}

void fuzz_show(const Job *job, const QueueStatus *status)
{
    JobRow listed = list(job, status);
    for (const Column *column = queue_columns; column->heading; column++)
        g_free(queue_read(&listed, column));
    for (const Column *column = sacct_columns; column->heading; column++)
        g_free(sacct_read(&(SacctRow){&listed}, column));
}

/* Whatever the job is called, a row lines up with the headings, and only the format can put
 * anything in it that a terminal acts on. */
static void check_row(const Layout *layout, const void *row, const char *format)
{
    g_autoptr(GString) headings = layout_format_row(layout, NULL);
    g_autoptr(GString) line = layout_format_row(layout, row);
    bool has_widths = true;
    for (guint i = 0; i < layout->slots->len; i++)
        has_widths &= g_array_index(layout->slots, Slot, i).width > 0;
    if (!g_utf8_validate(format, -1, NULL))
        return;
    require(g_utf8_validate(line->str, -1, NULL));
    require(!has_widths || g_utf8_strlen(line->str, -1) == g_utf8_strlen(headings->str, -1));
    require(strpbrk(format, "\r\033") || !strpbrk(line->str, "\n\r\033"));
}

void fuzz_formats(const GString *input)
{
    g_auto(GStrv) lines = g_strsplit(input->str, "\n", 2);
    if (!*lines)
        return;
    Job job = {.id = 7,
               .user = "ana",
               .spec.account = "vision",
               .spec.qos = "normal",
               .spec.partition = "main",
               .spec.name = lines[1] ? lines[1] : "train",
               .spec.work_dir = "/w",
               .shape = {1, {4, GIB, 1}, HOUR},
               .submit_time = NOW};
    JobRow listed = list(&job, &(QueueStatus){0});
    g_auto(Layout) percent = {queue_columns, queue_read};
    g_auto(Layout) named = {queue_columns, queue_read};
    g_auto(Layout) ruled = {sacct_columns, sacct_read, .delimiter = input->len % 2 ? "|" : NULL};
    if (layout_parse_percent(&percent, *lines))
        check_row(&percent, &listed, *lines);
    if (layout_parse_long(&named, *lines))
        check_row(&named, &listed, *lines);
    if (layout_parse_fields(&ruled, *lines))
        check_row(&ruled, &(SacctRow){&listed}, *lines);
}
