/* sprio.c - shows the terms of each waiting job's priority. */
#include "base/foreach.h"
#include "cmd/slurm/job_fields.h"
#include "cmd/slurm/layout.h"

#include <stdio.h>

static const char usage[] =
    "Usage: sprio [OPTION]...\n"
    "Show the terms of each waiting job's priority.\n"
    "\n"
    "  -j, --jobs IDS  -u, --user NAMES  -p, --partition NAMES\n"
    "  -l, --long      -n, --norm        -w, --weights  -h, --noheader  -o, --format \"%i %Y\"\n"
    "\n"
    "Letters: i id, r partition, u user, o account, n QoS name, N nice, and, weighted or from\n"
    "0 to 1: Y y priority, A a age, F f fair-share, J j size, Q q QoS\n";

/* The terms are in the order of Factors. A bare one is from 0 to 1, without its weight. */
enum { SITE = JOB_FIELD_OWN, BARE_ZERO, FAIRSHARE, AGE, QOS, SIZE };
enum { BARE_FAIRSHARE = SIZE + 1, BARE_AGE, BARE_QOS, BARE_SIZE };

static const Column columns[] = {
    {"JOBID", JOB_MEMBER(id), 'i'},
    {"PARTITION", JOB_MEMBER(spec.partition), 'r'},
    {"USER", JOB_MEMBER(user), 'u'},
    {"ACCOUNT", JOB_MEMBER(spec.account), 'o'},
    {"QOSNAME", JOB_MEMBER(spec.qos), 'n'},
    {"NICE", JOB_MEMBER(spec.nice), 'N'},
    {"PRIORITY", JOB_FIELD_PRIORITY, 'Y'},
    {"PRIORITY", JOB_FIELD_PRIORITY_FRACTION, 'y'},
    {"FAIRSHARE", FAIRSHARE, 'F'},
    {"FAIRSHARE", BARE_FAIRSHARE, 'f'},
    {"AGE", AGE, 'A'},
    {"AGE", BARE_AGE, 'a'},
    {"QOS", QOS, 'Q'},
    {"QOS", BARE_QOS, 'q'},
    {"JOBSIZE", SIZE, 'J'},
    {"JOBSIZE", BARE_SIZE, 'j'},
    {"SITE", SITE, 'S'},
    {"ASSOC", .letter = 'B', .text = "0"},
    {"ASSOC", BARE_ZERO, 'b'},
    {"PARTITION", .letter = 'P', .text = "0"},
    {"PARTITION", BARE_ZERO, 'p'},
    {"TRES", .letter = 'T'},
    {"TRES", .letter = 't'},
    {0},
};

static double term(const Factors *factors, int field)
{
    int index = field - (field >= BARE_FAIRSHARE ? BARE_FAIRSHARE : FAIRSHARE);
    return (double[]){factors->fairshare, factors->age, factors->qos, factors->size}[index];
}

static char *read_job(const void *item, const Column *column)
{
    const JobRow *row = item;
    int field = column->field;
    if (field < JOB_FIELD_OWN)
        return job_field_read(row, field);
    if (field == SITE || field == BARE_ZERO)
        return g_strdup(field == SITE ? "0" : "0.0000000");
    double factor = term(&row->status.factors, field);
    if (field >= BARE_FAIRSHARE)
        return g_strdup_printf("%.7f", factor);
    return g_strdup_printf("%.0f", factor * term(&row->list->site.weights, field));
}

static char *read_weight(const void *weights, const Column *column)
{
    int field = column->field;
    if (field >= FAIRSHARE)
        return g_strdup_printf("%.0f", term(weights, field));
    return g_strdup(field == JOB_MEMBER(id) ? "Weights" : field == SITE ? "1" : NULL);
}

/* The short forms have only the terms that carry weight. */
static char *default_format(const Factors *weights, bool is_long, bool is_bare)
{
    if (is_long)
        return g_strdup(
            is_bare ? "%.15i %9r %.8u %10y %10a %10b %10f %10j %10p %10q %20t"
                    : "%.15i %9r %.8u %.10Y %.10S %.10A %.10B %.10F %.10J %.10P %.10Q %.11N %.20T");
    GString *format = g_string_new(is_bare ? "%.15i %9r %10y" : "%.15i %9r %.10Y %.10S");
    const double in_order[] = {weights->age, weights->fairshare, weights->size, weights->qos};
    for (size_t i = 0; i < G_N_ELEMENTS(in_order); i++)
        if (in_order[i] > 0)
            g_string_append_printf(format, is_bare ? " %%10%c" : " %%.10%c",
                                   (is_bare ? "afjq" : "AFJQ")[i]);
    return g_string_free(format, FALSE);
}

static void print_jobs(const Layout *layout, const JobList *list, bool were_chosen)
{
    g_autoptr(GPtrArray) eligible = g_ptr_array_new();
    FOR_EACH(JobRow, row, list->jobs)
        if (job_is_eligible(&row->job))
            g_ptr_array_add(eligible, row);
    if (eligible->len == 0 && were_chosen)
        puts("Unable to find jobs matching user/id(s) specified");
    else
        layout_print_heading(layout);
    FOR_EACH(const JobRow, row, eligible)
        layout_print_row(layout, row);
}

int sprio(int argc, char **argv)
{
    g_auto(JobFilter) filter = {.states = STATE_BIT(JOB_PENDING)};
    g_auto(Layout) layout = {columns, read_job};
    const char *format = g_getenv("SPRIO_FORMAT");
    bool is_long = false;
    bool is_bare = false;
    bool shows_weights = false;
    const SlurmOption options[] = {
        {"clusters", 'M', VALUE},
        {"format", 'o', VALUE, .text = &format},
        {"jobs", 'j', MAYBE, .list = &filter.ids},
        {"long", 'l', FLAG, .flag = &is_long},
        {"noheader", 'h', FLAG, .flag = &layout.no_heading},
        {"norm", 'n', FLAG, .flag = &is_bare},
        {"partition", 'p', VALUE, .list = &filter.partitions},
        {"user", 'u', VALUE, option_add_users, &filter.users},
        {"weights", 'w', FLAG, .flag = &shows_weights},
        {0},
    };
    const char *bad = filter_add_ids(&filter, command_read_options(argc, argv, usage, options));
    if (bad)
        return command_error("Invalid job id: %s", bad);

    g_autoptr(JobList) list = list_or_exit(&filter);
    g_autofree char *fallback = default_format(&list->site.weights, is_long, is_bare);
    if (!layout_parse_percent(&layout, format ? format : fallback))
        return 1;
    if (shows_weights) {
        layout.read = read_weight;
        layout_print_heading(&layout);
        layout_print_row(&layout, &list->site.weights);
    } else {
        print_jobs(&layout, list, filter.ids || filter.users);
    }
    return 0;
}
