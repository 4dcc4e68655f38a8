#include "base/each.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/facts.h"
#include "cli/slurm/layout.h"

#include <stdio.h>
#include <string.h>

#define LISTED_AFTER_END (300 * SECOND) /* Slurm's MinJobAge */

#define USUAL_FORMAT "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"
#define LONG_FORMAT "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
#define START_FORMAT "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R"

static const char usage[] =
    "Usage: squeue [OPTION]...\n"
    "List the jobs that wait or run. 'fatia why ID' explains a wait.\n"
    "\n"
    "  -j, --jobs IDS      -u, --user NAMES       --me\n"
    "  -n, --name NAMES    -t, --states STATES    -p, --partition NAMES\n"
    "  -q, --qos NAMES     -A, --account NAMES    -h, --noheader\n"
    "  -l, --long          --start                -S, --sort LETTERS, such as -p,i\n"
    "  -o, --format \"%.18i %j\"                    -O, --Format jobid,name:30\n"
    "\n"
    "Letters: i id, j name, u user, a account, q QoS, P partition, t T state, r reason,\n"
    "R node or reason, N B node, Q p priority, y nice, C c CPUs, m memory, b GPUs, D nodes,\n"
    "M time used, l limit, L left, V submitted, S start, e end, Z directory, o command, k "
    "comment\n";

enum {
    NODE_OR_REASON = FACT_OWN,
    BATCH_HOST,
    TIME_USED,
    TIME_LIMIT,
    TIME_LEFT,
    SUBMITTED,
    ELIGIBLE,
    START,
    END
};

static const Column columns[] = {
    {"JOBID", FACT_ID, 'i'},
    {"JOBID", FACT_ID, 'A', "jobarrayid"},
    {"ARRAY_JOB_ID", FACT_ID, 'F', "arrayjobid"},
    {"ARRAY_TASK_ID", FACT_NOT_AVAILABLE, 'K', "arraytaskid"},
    {"NAME", FACT_NAME, 'j'},
    {"USER", FACT_USER, 'u', "username"},
    {"UID", FACT_UID, 'U', "userid"},
    {"GROUP", FACT_GROUP, 'g', "groupname"},
    {"GROUP", FACT_GID, 'G', "groupid"},
    {"ACCOUNT", FACT_ACCOUNT, 'a'},
    {"PARTITION", FACT_PARTITION, 'P'},
    {"QOS", FACT_QOS, 'q'},
    {"CLUSTER", FACT_CLUSTER},
    {"STATE", FACT_STATE, 'T'},
    {"ST", FACT_STATE_CODE, 't', "statecompact"},
    {"REASON", FACT_REASON, 'r'},
    {"NODELIST(REASON)", NODE_OR_REASON, 'R', "reasonlist"},
    {"NODELIST", FACT_NODE_LIST, 'N'},
    {"EXEC_HOST", BATCH_HOST, 'B', "batchhost"},
    {"REQ_NODES", FACT_ASKED_NODE, 'n', "reqnodes"},
    {"EXC_NODES", FACT_BLANK, 'x', "excnodes"},
    {"SCHEDNODES", FACT_NULL, 'Y'},
    {"PRIORITY", FACT_PRIORITY_FRACTION, 'p'},
    {"PRIORITY", FACT_PRIORITY, 'Q', "prioritylong"},
    {"NICE", FACT_NICE, 'y'},
    {"NODES", FACT_NODES, 'D', "numnodes"},
    {"CPUS", FACT_CPUS, 'C', "numcpus"},
    {"TASKS", FACT_TASKS, 0, "numtasks"},
    {"MIN_CPUS", FACT_CPUS_PER_NODE, 'c', "mincpus"},
    {"CPUS_PER_TASK", FACT_CPUS_PER_TASK, 0, "cpus-per-task"},
    {"MIN_MEMORY", FACT_MIN_MEMORY, 'm', "minmemory"},
    {"MIN_TMP_DISK", FACT_ZERO, 'd', "mintmpdisk"},
    {"TRES_ALLOC", FACT_TRES, 0, "tres-alloc"},
    {"TRES_PER_NODE", FACT_GPUS_PER_NODE, 'b', "tres-per-node"},
    {"TRES_PER_NODE", FACT_GPUS_PER_NODE, 0, "gres"},
    {"TRES_PER_JOB", FACT_GPUS_PER_JOB, 0, "tres-per-job"},
    {"TRES_PER_TASK", FACT_GPUS_PER_TASK, 0, "tres-per-task"},
    {"OVER_SUBSCRIBE", FACT_OVERSUBSCRIBE, 'h', "oversubscribe"},
    {"TIME", TIME_USED, 'M', "timeused"},
    {"TIME_LIMIT", TIME_LIMIT, 'l', "timelimit"},
    {"TIME_LEFT", TIME_LEFT, 'L', "timeleft"},
    {"SUBMIT_TIME", SUBMITTED, 'V', "submittime"},
    {"ELIGIBLE_TIME", ELIGIBLE, 0, "eligibletime"},
    {"ACCRUE_TIME", ELIGIBLE, 0, "accruetime"},
    {"START_TIME", START, 'S', "starttime"},
    {"END_TIME", END, 'e', "endtime"},
    {"WORK_DIR", FACT_WORK_DIR, 'Z', "workdir"},
    {"COMMAND", FACT_COMMAND, 'o'},
    {"COMMENT", FACT_COMMENT, 'k'},
    {"STDIN", FACT_STDIN},
    {"STDOUT", FACT_STDOUT},
    {"STDERR", FACT_STDERR},
    {"DEPENDENCY", FACT_NULL, 'E'},
    {"FEATURES", FACT_NULL, 'f'},
    {"RESERVATION", FACT_NULL, 'v'},
    {"LICENSES", FACT_NULL, 'W'},
    {"WCKEY", FACT_NULL, 'w'},
    {0},
};

static char *read_cell(const void *row, int fact)
{
    const Listed *listed = row;
    const Job *job = &listed->job;
    Duration used = job_elapsed(job, listed->list->site.now) / SECOND * SECOND;
    Duration limit = job->shape.time_limit;
    const char *reason = standing_reason(&listed->standing, job);
    switch (fact) {
    case NODE_OR_REASON:
        return job->state != JOB_PENDING && g_str_equal(reason, "None")
                   ? g_strdup(job->node_list)
                   : g_strconcat("(", reason, ")", NULL);
    case BATCH_HOST:
        return g_strdup(job->node_list ? job->node_list : "n/a");
    case TIME_USED:
        return duration_format_short_clock(used);
    case TIME_LIMIT:
        return duration_format_short_clock(limit);
    case TIME_LEFT:
        return duration_format_short_clock(limit == UNLIMITED ? limit : limit - used);
    case SUBMITTED:
        return fact_time(listed->list, job->submit_time, "N/A");
    case ELIGIBLE:
        return fact_time(listed->list, job->eligible_time, "N/A");
    case START:
        return fact_time(listed->list, fact_start(listed), "N/A");
    case END:
        return fact_time(listed->list, fact_end(listed), "N/A");
    default:
        return fact_read(row, fact);
    }
}

/* Partition, state, then falling priority: Slurm's default. */
static int in_usual_order(const void *first, const void *second)
{
    const Listed *a = *(Listed *const *)first;
    const Listed *b = *(Listed *const *)second;
    int order = strcmp(a->job.partition, b->job.partition);
    order = order ? order : strcmp(job_state_code(a->job.state), job_state_code(b->job.state));
    order = order ? order : COMPARE(a->job.hold != HOLD_NONE, b->job.hold != HOLD_NONE);
    return order ? order : COMPARE(b->standing.priority, a->standing.priority);
}

typedef struct {
    int fact, sign;
} SortKey;

static int by_key(const void *first, const void *second, void *context)
{
    const SortKey *key = context;
    const Listed *one = *(Listed *const *)first;
    const Listed *other = *(Listed *const *)second;
    if (key->fact == FACT_MIN_MEMORY)
        return key->sign * COMPARE(one->job.shape.each.memory, other->job.shape.each.memory);
    g_autofree char *a = read_cell(one, key->fact);
    g_autofree char *b = read_cell(other, key->fact);
    bool is_duration = key->fact >= TIME_USED && key->fact <= TIME_LEFT;
    int order = is_duration ? COMPARE(strlen(a), strlen(b)) : 0;
    return key->sign * (order ? order : COMPARE(strverscmp(a ? a : "", b ? b : ""), 0));
}

/* The sort is stable, so the keys are applied from the last to the first. */
static bool sort_by(GPtrArray *jobs, const Layout *layout, const char *keys)
{
    for (const char *at = keys + strlen(keys); at-- > keys;) {
        if (strchr(",+-", *at))
            continue;
        const Column *column = layout_column(layout, *at);
        if (!column)
            return !command_error("Invalid sort specification: %c; --help lists the letters", *at);
        g_ptr_array_sort_with_data(jobs, by_key,
                                   &(SortKey){column->fact, at > keys && at[-1] == '-' ? -1 : 1});
    }
    return true;
}

typedef struct {
    JobFilter filter;
    bool states_given, is_long, starts;
    const char *format, *long_format, *sort;
} Query;

static bool parse_query(Query *query, Layout *layout, int argc, char **argv)
{
    enum { ME = OPTION_OWN, STARTS };
    static const struct option options[] = {
        {"account", required_argument, NULL, 'A'},
        {"all", no_argument, NULL, 'a'},
        {"array", no_argument, NULL, 'r'},
        {"clusters", required_argument, NULL, 'M'},
        {"format", required_argument, NULL, 'o'},
        {"Format", required_argument, NULL, 'O'},
        {"jobs", optional_argument, NULL, 'j'},
        {"local", no_argument, NULL, OPTION_IGNORED},
        {"long", no_argument, NULL, 'l'},
        {"me", no_argument, NULL, ME},
        {"name", required_argument, NULL, 'n'},
        {"noheader", no_argument, NULL, 'h'},
        {"partition", required_argument, NULL, 'p'},
        {"qos", required_argument, NULL, 'q'},
        {"sort", required_argument, NULL, 'S'},
        {"start", no_argument, NULL, STARTS},
        {"states", required_argument, NULL, 't'},
        {"user", required_argument, NULL, 'u'},
        {"users", required_argument, NULL, 'u'},
        COMMON_OPTIONS,
        {0},
    };
    JobFilter *filter = &query->filter;
    for (int option; (option = next_option(argc, argv, options, usage)) != -1;) {
        if (option == 't' && !states_add(&filter->states, optarg))
            return false;
        if (option == ME)
            list_add_self(&filter->users);
        filter_add(filter, option == 'n' ? FILTER_NAME : option, optarg);
        query->states_given |= option == 't';
        query->is_long |= option == 'l';
        query->starts |= option == STARTS;
        layout->no_heading |= option == 'h';
        query->format = option == 'o' ? optarg : query->format;
        query->long_format = option == 'O' ? optarg : query->long_format;
        query->sort = option == 'S' ? optarg : query->sort;
    }
    for (int i = optind; i < argc; i++) /* "-j 7": the value of -j is optional */
        list_add(&filter->ids, argv[i]);
    if (!query->states_given)
        filter->states = query->starts ? STATE_BIT(JOB_PENDING) : ACTIVE_STATES;
    const char *bad = list_find_bad_id(filter->ids);
    return !bad || !command_error("Invalid job id: %s", bad);
}

static bool choose_layout(const Query *query, Layout *layout)
{
    if (query->long_format)
        return layout_parse_long(layout, query->long_format);
    const char *usual = g_getenv("SQUEUE_FORMAT") ? g_getenv("SQUEUE_FORMAT") : USUAL_FORMAT;
    usual = query->starts ? START_FORMAT : query->is_long ? LONG_FORMAT : usual;
    return layout_parse_percent(layout, query->format ? query->format : usual);
}

static JobList *fetch(JobFilter filter, GError **error)
{
    if (filter.states & ~ACTIVE_STATES) {
        g_autoptr(JobList) site = client_site(error);
        if (!site)
            return NULL;
        filter.since = site->site.now - LISTED_AFTER_END;
    }
    return client_list(MESSAGE_LIST, &filter, error);
}

/* One id that matches nothing is an error, unless its job exists or has only just ended. */
static bool names_unknown_job(const JobFilter *filter, const JobList *list)
{
    if (list->jobs->len > 0 || !filter->ids || g_strv_length(filter->ids) != 1)
        return false;
    g_autoptr(JobList) known = fetch((JobFilter){.ids = filter->ids, .states = ALL_STATES}, NULL);
    return known && known->jobs->len == 0;
}

static int show(const Query *query, const Layout *layout)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(JobList) list = fetch(query->filter, &error);
    if (!list)
        return command_failed("slurm_load_jobs", error);
    if (names_unknown_job(&query->filter, list)) {
        fputs("slurm_load_jobs error: Invalid job id specified\n", stderr);
        return 1;
    }
    if (!query->sort)
        g_ptr_array_sort(list->jobs, in_usual_order);
    if (!sort_by(list->jobs, layout, query->sort ? query->sort : query->starts ? "S" : ""))
        return 1;

    if (query->is_long && !layout->no_heading)
        print_date_line(list->site.now, list->zone);
    layout_print_heading(layout);
    FOR_EACH(const Listed, listed, list->jobs)
        layout_print_row(layout, listed);
    return 0;
}

int squeue(int argc, char **argv)
{
    Query query = {0};
    g_auto(Layout) layout = {columns, read_cell};
    int status = parse_query(&query, &layout, argc, argv) && choose_layout(&query, &layout)
                     ? show(&query, &layout)
                     : 1;
    job_filter_clear(&query.filter);
    return status;
}
