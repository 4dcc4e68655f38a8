#include "base/calendar.h"
#include "base/each.h"
#include "base/size.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/facts.h"
#include "cli/slurm/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define USUAL_FIELDS "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode"
#define BRIEF_FIELDS "JobID,State,ExitCode"

static const char usage[] =
    "Usage: sacct [OPTION]...\n"
    "List jobs from the history: by default your own, since midnight.\n"
    "\n"
    "  -j, --jobs IDS        -u, --user NAMES      -a, --allusers\n"
    "  -S, --starttime TIME  -E, --endtime TIME    -s, --state STATES\n"
    "  -A, --accounts NAMES  -r, --partition NAMES -q, --qos NAMES    --name NAMES\n"
    "  -X, --allocations     -n, --noheader        -b, --brief\n"
    "  -p, --parsable        -P, --parsable2       --delimiter TEXT\n"
    "  -o, --format JobID,JobName%30               -e, --helpformat\n";

enum {
    STATE = FACT_OWN,
    EXIT_CODE,
    SUBMIT,
    ELIGIBLE,
    START,
    END,
    WAITED,
    ELAPSED,
    ELAPSED_RAW,
    CPU_TIME,
    CPU_TIME_RAW,
    LIMIT,
    LIMIT_RAW,
    MEMORY,
    ASKED_TRES,
    GIVEN_TRES,
    NODE_LIST,
    STEP_TASKS,
    COMMENT,
    DERIVED_EXIT_CODE
};

/* What Fatia does not measure is blank. */
static const Column columns[] = {
    {"Account", FACT_ACCOUNT, .width = 10},
    {"AllocCPUS", FACT_CPUS, .width = 10},
    {"AllocNodes", FACT_NODES, .width = 10},
    {"AllocTRES", GIVEN_TRES, .width = 10},
    {"AveCPU", FACT_BLANK, .width = 10},
    {"AveRSS", FACT_BLANK, .width = 10},
    {"Cluster", FACT_CLUSTER, .width = 10},
    {"Comment", COMMENT, .width = 14},
    {"CPUTime", CPU_TIME, .width = 10},
    {"CPUTimeRAW", CPU_TIME_RAW, .width = 10},
    {"DerivedExitCode", DERIVED_EXIT_CODE, .width = 15},
    {"Elapsed", ELAPSED, .width = 10},
    {"ElapsedRaw", ELAPSED_RAW, .width = 10},
    {"Eligible", ELIGIBLE, .width = 19},
    {"End", END, .width = 19},
    {"ExitCode", EXIT_CODE, .width = 8},
    {"GID", FACT_GID, .width = 6},
    {"Group", FACT_GROUP, .width = 9},
    {"JobID", FACT_ID, .width = -12},
    {"JobIDRaw", FACT_ID, .width = -12},
    {"JobName", FACT_NAME, .width = 10},
    {"MaxRSS", FACT_BLANK, .width = 10},
    {"MaxVMSize", FACT_BLANK, .width = 10},
    {"NCPUS", FACT_CPUS, .width = 10},
    {"NNodes", FACT_NODES, .width = 8},
    {"NodeList", NODE_LIST, .width = 15},
    {"NTasks", STEP_TASKS, .width = 8},
    {"Partition", FACT_PARTITION, .width = 10},
    {"QOS", FACT_QOS, .width = 10},
    {"Reason", FACT_REASON, .width = 22},
    {"ReqCPUS", FACT_CPUS, .width = 8},
    {"ReqMem", MEMORY, .width = 10},
    {"ReqNodes", FACT_NODES, .width = 8},
    {"ReqTRES", ASKED_TRES, .width = 10},
    {"Reserved", WAITED, .width = 10},
    {"Start", START, .width = 19},
    {"State", STATE, .width = 10},
    {"Submit", SUBMIT, .width = 19},
    {"Timelimit", LIMIT, .width = 10},
    {"TimelimitRaw", LIMIT_RAW, .width = 12},
    {"TotalCPU", FACT_BLANK, .width = 10},
    {"UID", FACT_UID, .width = 6},
    {"User", FACT_USER, .width = 9},
    {"WorkDir", FACT_WORK_DIR, .width = 20},
    {0},
};

/* A job, or the step that is its script. */
typedef struct {
    const Listed *listed;
    bool is_step;
} Row;

static bool was_stopped(const Job *job)
{
    return job->state == JOB_COMPLETING || job->state == JOB_CANCELLED || job->state == JOB_TIMEOUT;
}

static char *describe_tres(const Row *row)
{
    const Job *job = &row->listed->job;
    Resources total = job_total(job);
    g_autofree char *memory = size_format(total.memory);
    GString *tres = g_string_new(NULL);
    if (!row->is_step)
        g_string_printf(tres, "billing=%" PRId64 ",", (int64_t)fact_billing(row->listed));
    g_string_append_printf(tres, "cpu=%" PRId64 ",", total.cpus);
    if (total.gpus)
        g_string_append_printf(tres, "gres/gpu=%" PRId64 ",", total.gpus);
    g_string_append_printf(tres, "mem=%s,node=%" PRId64, memory, job->shape.nodes);
    return g_string_free(tres, FALSE);
}

static Duration time_waited(const Job *job, Instant now)
{
    Instant until = job->start_time ? job->start_time : job->end_time ? job->end_time : now;
    return job->eligible_time ? until - job->eligible_time : 0;
}

static char *read_job(const Row *row, int fact)
{
    const Job *job = &row->listed->job;
    const JobList *list = row->listed->list;
    int64_t seconds = job_elapsed(job, list->site.now) / SECOND;
    int64_t cpu_seconds = seconds * job_total(job).cpus;
    bool is_cancelled = job->state == JOB_CANCELLED || job->state == JOB_COMPLETING;
    // clang-format off
    switch (fact) {
    case STATE:             return is_cancelled ? g_strdup_printf("CANCELLED by %u", job->cancelled_by)
                                                : fact_read(row->listed, FACT_STATE);
    case EXIT_CODE:         return was_stopped(job) ? g_strdup("0:0")
                                                    : fact_read(row->listed, FACT_EXIT_CODE);
    case DERIVED_EXIT_CODE: return g_strdup("0:0");
    case SUBMIT:            return fact_time(list, job->submit_time, "Unknown");
    case ELIGIBLE:          return fact_time(list, job->eligible_time, "Unknown");
    case START:             return fact_time(list, job->start_time, job->end_time ? "None" : "Unknown");
    case END:               return fact_time(list, job->end_time, "Unknown");
    case WAITED:            return duration_format_clock(time_waited(job, list->site.now));
    case ELAPSED:           return duration_format_clock(seconds * SECOND);
    case ELAPSED_RAW:       return fact_number(seconds);
    case CPU_TIME:          return duration_format_clock(cpu_seconds * SECOND);
    case CPU_TIME_RAW:      return fact_number(cpu_seconds);
    case LIMIT:             return duration_format_clock(job->shape.time_limit);
    case LIMIT_RAW:         return job->shape.time_limit == UNLIMITED
                                   ? g_strdup("UNLIMITED") : fact_number(job->shape.time_limit / MINUTE);
    case MEMORY:            return size_format(job_total(job).memory);
    case ASKED_TRES:        return describe_tres(row);
    case GIVEN_TRES:        return job->start_time ? describe_tres(row) : NULL;
    case NODE_LIST:         return g_strdup(job->node_list ? job->node_list : "None assigned");
    case COMMENT:           return g_strdup(job->comment);
    case STEP_TASKS:        return row->is_step ? fact_number(1) : NULL;
    default:                return fact_read(row->listed, fact);
    }
    // clang-format on
}

static char *read_step(const Row *row, int fact)
{
    static const int of_job_alone[] = {FACT_PARTITION, FACT_QOS,  FACT_USER,        FACT_UID,
                                       FACT_GROUP,     FACT_GID,  FACT_REASON,      FACT_WORK_DIR,
                                       LIMIT,          LIMIT_RAW, MEMORY,           ASKED_TRES,
                                       WAITED,         COMMENT,   DERIVED_EXIT_CODE};
    for (size_t i = 0; i < G_N_ELEMENTS(of_job_alone); i++)
        if (fact == of_job_alone[i])
            return NULL;
    const Job *job = &row->listed->job;
    switch (fact) {
    case FACT_ID:
        return g_strdup_printf("%" PRId64 ".batch", job->id);
    case FACT_NAME:
        return g_strdup("batch");
    case STATE:
        return g_strdup(job_state_name(job_is_running(job) ? JOB_RUNNING
                                       : was_stopped(job)  ? JOB_CANCELLED
                                                           : job->state));
    case EXIT_CODE:
        return fact_read(row->listed, FACT_EXIT_CODE);
    case SUBMIT:
    case ELIGIBLE:
        return read_job(row, START);
    default:
        return read_job(row, fact);
    }
}

static char *read_cell(const void *row, int fact)
{
    return ((const Row *)row)->is_step ? read_step(row, fact) : read_job(row, fact);
}

typedef struct {
    JobFilter filter;
    char **fields;
    const char *since, *until, *delimiter;
    bool states_given, all_users, no_steps, is_brief;
} Query;

static void list_fields(void)
{
    for (const Column *column = columns; column->heading; column++)
        printf("%-19s%c", column->heading,
               (column - columns) % 4 == 3 || !column[1].heading ? '\n' : ' ');
    exit(0);
}

static bool parse_query(Query *query, Layout *layout, int argc, char **argv)
{
    enum { NAME = OPTION_OWN, DELIMITER };
    static const struct option options[] = {
        {"accounts", required_argument, NULL, 'A'},
        {"allclusters", no_argument, NULL, 'L'},
        {"allocations", no_argument, NULL, 'X'},
        {"allusers", no_argument, NULL, 'a'},
        {"brief", no_argument, NULL, 'b'},
        {"clusters", required_argument, NULL, 'M'},
        {"delimiter", required_argument, NULL, DELIMITER},
        {"duplicates", no_argument, NULL, 'D'},
        {"endtime", required_argument, NULL, 'E'},
        {"fields", required_argument, NULL, 'o'},
        {"format", required_argument, NULL, 'o'},
        {"helpformat", no_argument, NULL, 'e'},
        {"jobs", required_argument, NULL, 'j'},
        {"name", required_argument, NULL, NAME},
        {"noheader", no_argument, NULL, 'n'},
        {"parsable", no_argument, NULL, 'p'},
        {"parsable2", no_argument, NULL, 'P'},
        {"partition", required_argument, NULL, 'r'},
        {"qos", required_argument, NULL, 'q'},
        {"starttime", required_argument, NULL, 'S'},
        {"state", required_argument, NULL, 's'},
        {"uid", required_argument, NULL, 'u'},
        {"user", required_argument, NULL, 'u'},
        COMMON_OPTIONS,
        {0},
    };
    for (int option; (option = next_option(argc, argv, options, usage)) != -1;) {
        if (option == 'e')
            list_fields();
        if (option == 's' && !states_add(&query->filter.states, optarg))
            return false;
        if (option == 'o')
            list_add(&query->fields, optarg);
        if (option == 'p' || option == 'P')
            layout->delimiter = "|";
        else
            filter_add(&query->filter,
                       option == NAME  ? FILTER_NAME
                       : option == 'r' ? 'p'
                                       : option,
                       optarg);
        layout->trailing_delimiter |= option == 'p';
        layout->no_heading |= option == 'n';
        query->states_given |= option == 's';
        query->all_users |= option == 'a';
        query->no_steps |= option == 'X';
        query->is_brief |= option == 'b';
        query->since = option == 'S' ? optarg : query->since;
        query->until = option == 'E' ? optarg : query->until;
        query->delimiter = option == DELIMITER ? optarg : query->delimiter;
    }
    if (layout->delimiter && query->delimiter)
        layout->delimiter = query->delimiter;
    return optind == argc ||
           !command_error("'%s' is not an option; for a job, write -j ID", argv[optind]);
}

static bool choose_layout(const Query *query, Layout *layout)
{
    g_autofree char *fields = query->fields ? g_strjoinv(",", query->fields) : NULL;
    const char *usual = g_getenv("SACCT_FORMAT") ? g_getenv("SACCT_FORMAT") : USUAL_FIELDS;
    return layout_parse_fields(layout, fields ? fields : query->is_brief ? BRIEF_FIELDS : usual);
}

static bool read_period(Query *query, GError **error)
{
    const char *since = query->since || query->filter.ids ? query->since
                        : query->states_given             ? "now"
                                                          : "today";
    if (!since && !query->until)
        return true;
    g_autoptr(JobList) site = client_site(error);
    return site &&
           (!since ||
            calendar_parse(since, site->site.now, site->zone, &query->filter.since, error)) &&
           (!query->until ||
            calendar_parse(query->until, site->site.now, site->zone, &query->filter.until, error));
}

/* Turns "7.batch" into "7", and returns the ids that were named by their step alone. */
static GHashTable *take_steps(char **ids)
{
    GHashTable *steps = g_hash_table_new(NULL, NULL);
    for (char **id = ids; id && *id; id++) {
        if (!g_str_has_suffix(*id, ".batch"))
            continue;
        *strrchr(*id, '.') = '\0';
        g_hash_table_add(steps, GSIZE_TO_POINTER(job_id_parse(*id)));
    }
    return steps;
}

static int show(Query *query, const Layout *layout)
{
    JobFilter *filter = &query->filter;
    g_autoptr(GHashTable) steps_alone = take_steps(filter->ids);
    if (list_find_bad_id(filter->ids))
        return command_error("Bad job/step specified: %s", list_find_bad_id(filter->ids));
    if (!filter->users && !filter->ids && !query->all_users && geteuid() != 0)
        list_add_self(&filter->users);
    if (!query->states_given)
        filter->states = ALL_STATES;
    if (filter->states & STATE_BIT(JOB_CANCELLED))
        filter->states |= STATE_BIT(JOB_COMPLETING);

    g_autoptr(GError) error = NULL;
    g_autoptr(JobList) list =
        read_period(query, &error) ? client_list(MESSAGE_LIST, filter, &error) : NULL;
    if (!list)
        return command_failed("slurm_load_jobs", error);
    layout_print_heading(layout);
    FOR_EACH(const Listed, listed, list->jobs) {
        if (!g_hash_table_contains(steps_alone, GSIZE_TO_POINTER(listed->job.id)))
            layout_print_row(layout, &(Row){listed});
        if (listed->job.start_time && !query->no_steps)
            layout_print_row(layout, &(Row){listed, .is_step = true});
    }
    return 0;
}

int sacct(int argc, char **argv)
{
    Query query = {0};
    g_auto(Layout) layout = {columns, read_cell};
    int status = parse_query(&query, &layout, argc, argv) && choose_layout(&query, &layout)
                     ? show(&query, &layout)
                     : 1;
    job_filter_clear(&query.filter);
    g_strfreev(query.fields);
    return status;
}
