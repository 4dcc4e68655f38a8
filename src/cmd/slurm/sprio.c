#include "base/foreach.h"
#include "client/slurm_commands.h"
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

/* The first four are in the order of Factors; each is followed, four on, by its bare factor. */
enum {
    FAIRSHARE = JOB_FIELD_OWN,
    AGE,
    QOS,
    SIZE,
    BARE_FAIRSHARE,
    BARE_AGE,
    BARE_QOS,
    BARE_SIZE,
    BARE_PRIORITY,
    BARE_ZERO,
    SITE
};

static const Column columns[] = {
    {"JOBID", JOB_FIELD_ID, 'i'},
    {"PARTITION", JOB_FIELD_PARTITION, 'r'},
    {"USER", JOB_FIELD_USER, 'u'},
    {"ACCOUNT", JOB_FIELD_ACCOUNT, 'o'},
    {"QOSNAME", JOB_FIELD_QOS, 'n'},
    {"NICE", JOB_FIELD_NICE, 'N'},
    {"PRIORITY", JOB_FIELD_PRIORITY, 'Y'},
    {"PRIORITY", BARE_PRIORITY, 'y'},
    {"FAIRSHARE", FAIRSHARE, 'F'},
    {"FAIRSHARE", BARE_FAIRSHARE, 'f'},
    {"AGE", AGE, 'A'},
    {"AGE", BARE_AGE, 'a'},
    {"QOS", QOS, 'Q'},
    {"QOS", BARE_QOS, 'q'},
    {"JOBSIZE", SIZE, 'J'},
    {"JOBSIZE", BARE_SIZE, 'j'},
    {"SITE", SITE, 'S'},
    {"ASSOC", JOB_FIELD_ZERO, 'B'},
    {"ASSOC", BARE_ZERO, 'b'},
    {"PARTITION", JOB_FIELD_ZERO, 'P'},
    {"PARTITION", BARE_ZERO, 'p'},
    {"TRES", JOB_FIELD_BLANK, 'T'},
    {"TRES", JOB_FIELD_BLANK, 't'},
    {0},
};

static double term(const Factors *factors, int field)
{
    G_STATIC_ASSERT(SIZE == FAIRSHARE + 3 && BARE_FAIRSHARE == FAIRSHARE + 4);
    return (double[]){factors->fairshare, factors->age, factors->qos,
                      factors->size}[(field - FAIRSHARE) % 4];
}

static char *read_job(const void *row, int field)
{
    const JobRow *job_row = row;
    if (field < JOB_FIELD_OWN || field == SITE)
        return job_field_read(row, field == SITE ? JOB_FIELD_ZERO : field);
    if (field == BARE_PRIORITY)
        return g_strdup_printf(
            "%.14f",
            (double)queue_status_whole_priority(&job_row->status, &job_row->job) / UINT32_MAX);
    double factor = field == BARE_ZERO ? 0 : term(&job_row->status.factors, field);
    return field <= SIZE
               ? g_strdup_printf("%.0f", factor * term(&job_row->list->site.weights, field))
               : g_strdup_printf("%.7f", factor);
}

static char *read_weight(const void *weights, int field)
{
    if (field >= FAIRSHARE && field <= BARE_SIZE)
        return g_strdup_printf("%.0f", term(weights, field));
    return g_strdup(field == JOB_FIELD_ID     ? "Weights"
                    : field == SITE           ? "1"
                    : field == JOB_FIELD_ZERO ? "0"
                                              : NULL);
}

/* The short forms have only the terms that carry weight. */
static char *usual_format(const Factors *weights, bool is_long, bool is_bare)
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
    FOR_EACH(JobRow, job_row, list->jobs)
        if (job_is_eligible(&job_row->job))
            g_ptr_array_add(eligible, job_row);
    if (eligible->len == 0 && were_chosen)
        puts("Unable to find jobs matching user/id(s) specified");
    else
        layout_print_heading(layout);
    FOR_EACH(const JobRow, job_row, eligible)
        layout_print_row(layout, job_row);
}

int sprio(int argc, char **argv)
{
    static const struct option options[] = {
        {"clusters", required_argument, NULL, 'M'},
        {"format", required_argument, NULL, 'o'},
        {"jobs", optional_argument, NULL, 'j'},
        {"long", no_argument, NULL, 'l'},
        {"noheader", no_argument, NULL, 'h'},
        {"norm", no_argument, NULL, 'n'},
        {"partition", required_argument, NULL, 'p'},
        {"user", required_argument, NULL, 'u'},
        {"weights", no_argument, NULL, 'w'},
        COMMON_OPTIONS,
        {0},
    };
    g_auto(JobFilter) filter = {.states = STATE_BIT(JOB_PENDING)};
    g_auto(Layout) layout = {columns, read_job};
    const char *format = g_getenv("SPRIO_FORMAT");
    bool is_long = false;
    bool is_bare = false;
    for (int option; (option = next_option(argc, argv, options, usage)) != -1;) {
        filter_add(&filter, option, optarg);
        format = option == 'o' ? optarg : format;
        is_long |= option == 'l';
        is_bare |= option == 'n';
        layout.no_heading |= option == 'h';
        layout.read = option == 'w' ? read_weight : layout.read;
    }
    for (int i = optind; i < argc; i++)
        list_add(&filter.ids, argv[i]);
    if (list_find_bad_id(filter.ids))
        return command_error("Invalid job id: %s", list_find_bad_id(filter.ids));

    g_autoptr(GError) error = NULL;
    g_autoptr(JobList) list = client_list(&filter, &error);
    if (!list)
        return command_failed("slurm_load_jobs", error);
    g_autofree char *usual = usual_format(&list->site.weights, is_long, is_bare);
    if (!layout_parse_percent(&layout, format ? format : usual))
        return 1;
    if (layout.read == read_job) {
        print_jobs(&layout, list, filter.ids || filter.users);
    } else {
        layout_print_heading(&layout);
        layout_print_row(&layout, &list->site.weights);
    }
    return 0;
}
