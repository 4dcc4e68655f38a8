#include "base/each.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/facts.h"
#include "cli/slurm/layout.h"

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
    FAIRSHARE = FACT_OWN,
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
    {"JOBID", FACT_ID, 'i'},
    {"PARTITION", FACT_PARTITION, 'r'},
    {"USER", FACT_USER, 'u'},
    {"ACCOUNT", FACT_ACCOUNT, 'o'},
    {"QOSNAME", FACT_QOS, 'n'},
    {"NICE", FACT_NICE, 'N'},
    {"PRIORITY", FACT_PRIORITY, 'Y'},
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
    {"ASSOC", FACT_ZERO, 'B'},
    {"ASSOC", BARE_ZERO, 'b'},
    {"PARTITION", FACT_ZERO, 'P'},
    {"PARTITION", BARE_ZERO, 'p'},
    {"TRES", FACT_BLANK, 'T'},
    {"TRES", FACT_BLANK, 't'},
    {0},
};

static double term(const Factors *factors, int fact)
{
    return (double[]){factors->fairshare, factors->age, factors->qos,
                      factors->size}[(fact - FAIRSHARE) % 4];
}

static char *read_job(const void *row, int fact)
{
    const Listed *listed = row;
    if (fact < FACT_OWN || fact == SITE)
        return fact_read(row, fact == SITE ? FACT_ZERO : fact);
    if (fact == BARE_PRIORITY)
        return g_strdup_printf(
            "%.14f", (double)standing_whole_priority(&listed->standing, &listed->job) / UINT32_MAX);
    double factor = fact == BARE_ZERO ? 0 : term(&listed->standing.factors, fact);
    return fact <= SIZE ? g_strdup_printf("%.0f", factor * term(&listed->list->site.weights, fact))
                        : g_strdup_printf("%.7f", factor);
}

static char *read_weight(const void *weights, int fact)
{
    if (fact >= FAIRSHARE && fact <= BARE_SIZE)
        return g_strdup_printf("%.0f", term(weights, fact));
    return g_strdup(fact == FACT_ID     ? "Weights"
                    : fact == SITE      ? "1"
                    : fact == FACT_ZERO ? "0"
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
    FOR_EACH(Listed, listed, list->jobs)
        if (job_is_eligible(&listed->job))
            g_ptr_array_add(eligible, listed);
    if (eligible->len == 0 && were_chosen)
        puts("Unable to find jobs matching user/id(s) specified");
    else
        layout_print_heading(layout);
    FOR_EACH(const Listed, listed, eligible)
        layout_print_row(layout, listed);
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
