#include "base/foreach.h"
#include "base/idset.h"
#include "client/slurm_commands.h"
#include "cmd/slurm/job_fields.h"
#include "cmd/slurm/squeue_columns.h"
#include "model/forecast.h"
#include "syntax/job_ref.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_FORMAT "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"
#define LONG_FORMAT "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
#define STEP_FORMAT "%.15i %.8j %.9P %.8u %.9M %N"
#define STATE_FORMAT "%.18i %.2t"
#define START_FORMAT "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R"

static const char usage[] =
    "Usage: squeue [OPTION]...\n"
    "List the jobs that wait or run. 'fatia why ID' explains a wait.\n"
    "\n"
    "  -j, --jobs IDS      -u, --user NAMES       --me\n"
    "  -n, --name NAMES    -t, --states STATES    -p, --partition NAMES\n"
    "  -q, --qos NAMES     -A, --account NAMES    -h, --noheader\n"
    "  -l, --long          --start                -S, --sort LETTERS, such as -p,i\n"
    "  -r, --array         a line for each task   -s, --steps      -i, --iterate SECONDS\n"
    "  -o, --format \"%.18i %j\"                    -O, --Format jobid,name:30\n"
    "\n"
    "Letters: i id, j name, u user, a account, q QoS, P partition, t T state, r reason,\n"
    "R node or reason, N B node, Q p priority, y nice, C c CPUs, m memory, b GPUs, D nodes,\n"
    "M time used, l limit, L left, V submitted, S start, e end, Z directory, o command,\n"
    "k comment, E dependency, F array, K its tasks, A own id\n";

/* Partition, state, then falling priority: Slurm's default. Waiting jobs go in their turn. */
static int in_usual_order(const void *first, const void *second)
{
    const JobRow *a = *(JobRow *const *)first;
    const JobRow *b = *(JobRow *const *)second;
    int order = a->job.spec.partition == b->job.spec.partition
                    ? 0
                    : strcmp(a->job.spec.partition, b->job.spec.partition);
    if (order == 0 && a->job.state != b->job.state)
        order = strcmp(job_state_code(a->job.state), job_state_code(b->job.state));
    if (order == 0 && a->job.state == JOB_PENDING)
        return queue_status_compare(&a->job, &a->status, &b->job, &b->status);
    return order ? order : COMPARE(b->status.priority, a->status.priority);
}

/* The sort is stable, so the keys are applied from the last to the first. */
static bool sort_by(GPtrArray *jobs, const char *keys)
{
    for (const char *at = keys + strlen(keys); at-- > keys;) {
        if (strchr(",+-", *at))
            continue;
        const Column *column = layout_column(&(Layout){queue_columns}, *at);
        if (!column)
            return !command_error("Invalid sort specification: %c; --help lists the letters", *at);
        g_ptr_array_sort_with_data(jobs, queue_compare,
                                   &(SortKey){column->field, at > keys && at[-1] == '-' ? -1 : 1});
    }
    return true;
}

typedef struct {
    JobFilter filter;
    bool states_given, is_long, starts, by_task, only_states;
    bool wants_none;  /* only jobs with a licence */
    guint64 interval; /* seconds */
    const char *format, *long_format, *sort;
} SqueueQuery;

static bool parse_query(SqueueQuery *query, Layout *layout, int argc, char **argv)
{
    enum { ME = OPTION_OWN, STARTS, ONLY_STATES };
    static const struct option options[] = {
        {"account", required_argument, NULL, 'A'},
        {"all", no_argument, NULL, 'a'},
        {"array", no_argument, NULL, 'r'},
        {"array-unique", no_argument, NULL, 'r'},
        {"licenses", required_argument, NULL, 'L'},
        {"priority", no_argument, NULL, 'P'},
        {"reservation", required_argument, NULL, 'R'},
        {"clusters", required_argument, NULL, 'M'},
        {"format", required_argument, NULL, 'o'},
        {"Format", required_argument, NULL, 'O'},
        {"hide", no_argument, NULL, OPTION_IGNORED},
        {"iterate", required_argument, NULL, 'i'},
        {"jobs", optional_argument, NULL, 'j'},
        {"local", no_argument, NULL, OPTION_IGNORED},
        {"long", no_argument, NULL, 'l'},
        {"me", no_argument, NULL, ME},
        {"name", required_argument, NULL, 'n'},
        {"noconvert", no_argument, NULL, OPTION_IGNORED},
        {"nodelist", required_argument, NULL, 'w'},
        {"only-job-state", no_argument, NULL, ONLY_STATES},
        {"noheader", no_argument, NULL, 'h'},
        {"partition", required_argument, NULL, 'p'},
        {"qos", required_argument, NULL, 'q'},
        {"sort", required_argument, NULL, 'S'},
        {"start", no_argument, NULL, STARTS},
        {"states", required_argument, NULL, 't'},
        {"steps", optional_argument, NULL, 's'},
        {"verbose", no_argument, NULL, 'v'},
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
            filter_add_self(filter);
        if (option == 'i' &&
            !g_ascii_string_to_unsigned(optarg, 10, 1, INT32_MAX, &query->interval, NULL))
            return !command_error("--iterate takes a whole number of seconds");
        filter_add(filter, option == 'n' ? FILTER_NAME : option == 's' ? 'j' : option, optarg);
        filter->with_steps |= option == 's';
        query->wants_none |= option == 'L';
        if (option == 'R')
            list_add(&filter->reservations, optarg);
        query->by_task |= option == 'r';
        query->only_states |= option == ONLY_STATES;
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

static bool choose_layout(const SqueueQuery *query, Layout *layout)
{
    if (query->filter.with_steps) {
        layout->columns = queue_step_columns;
        layout->read = queue_read_step;
    }
    if (query->long_format)
        return layout_parse_long(layout, query->long_format);
    const char *usual = g_getenv("SQUEUE_FORMAT") ? g_getenv("SQUEUE_FORMAT") : DEFAULT_FORMAT;
    usual = query->filter.with_steps ? STEP_FORMAT
            : query->only_states     ? STATE_FORMAT
            : query->starts          ? START_FORMAT
            : query->is_long         ? LONG_FORMAT
                                     : usual;
    return layout_parse_percent(layout, query->format ? query->format : usual);
}

static JobList *fetch(JobFilter filter, GError **error)
{
    if (filter.states & ~ACTIVE_STATES) {
        g_autoptr(JobList) site = client_site(error);
        if (!site)
            return NULL;
        filter.since = site->site.now - RECENTLY_ENDED;
    }
    return client_list(&filter, error);
}

/* One id that matches nothing is an error, unless its job exists or has only just ended. */
static bool names_unknown_job(const JobFilter *filter, const JobList *list)
{
    if (list->jobs->len > 0 || !filter->ids || g_strv_length(filter->ids) != 1)
        return false;
    g_autoptr(JobList) known = fetch((JobFilter){.ids = filter->ids, .states = ALL_STATES}, NULL);
    return known && known->jobs->len == 0;
}

static void print_tasks(const Layout *layout, const JobRow *job_row)
{
    g_autoptr(GArray) tasks = idset_parse(job_row->job.array.tasks);
    for (guint i = 0; i < tasks->len; i++) {
        g_autofree char *task = job_field_number(g_array_index(tasks, unsigned, i));
        JobRow one = *job_row;
        one.job.array.tasks = task;
        one.status.likely_start = start_of_task(job_row->status.likely_start,
                                                job_row->status.likely_last_start, i, tasks->len);
        layout_print_row(layout, &one);
    }
}

static void print_jobs(const SqueueQuery *query, const Layout *layout, const JobList *list)
{
    g_autoptr(GArray) refs = query->filter.ids ? job_refs_parse(query->filter.ids) : NULL;
    FOR_EACH(const JobRow, job_row, list->jobs) {
        if (query->filter.with_steps) {
            FOR_EACH(const Step, step, job_row->steps)
                if (!step->end_time && job_field_is_chosen(refs, &job_row->job, step))
                    layout_print_row(layout, &(QueueStep){job_row, step});
        } else if (query->by_task && job_row->job.array.tasks) {
            print_tasks(layout, job_row);
        } else {
            layout_print_row(layout, job_row);
        }
    }
}

static int show(const SqueueQuery *query, const Layout *layout)
{
    g_autoptr(GError) error = NULL;
    JobFilter filter = query->filter;
    filter.with_forecasts =
        !filter.with_steps && layout_shows(layout, layout_column(layout, 'S')->field);
    g_autoptr(JobList) list = fetch(filter, &error);
    if (!list)
        return command_failed("slurm_load_jobs", error);
    if (names_unknown_job(&query->filter, list)) {
        fputs("slurm_load_jobs error: Invalid job id specified\n", stderr);
        return 1;
    }
    if (!query->sort)
        g_ptr_array_sort(list->jobs, in_usual_order);
    if (!sort_by(list->jobs, query->sort ? query->sort : query->starts ? "S" : ""))
        return 1;

    if ((query->is_long || query->interval) && !layout->no_heading)
        print_date_line(list->site.now, list->zone);
    layout_print_heading(layout);
    if (!query->wants_none)
        print_jobs(query, layout, list);
    return 0;
}

int squeue(int argc, char **argv)
{
    static char buffer[1 << 16]; /* what a pipe holds */
    setvbuf(stdout, buffer, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, sizeof buffer);
    SqueueQuery query = {0};
    g_auto(Layout) layout = {queue_columns, queue_read};
    int status = parse_query(&query, &layout, argc, argv) && choose_layout(&query, &layout)
                     ? show(&query, &layout)
                     : 1;
    while (status == 0 && query.interval && putchar('\n') > 0 && fflush(stdout) == 0) {
        g_usleep(query.interval * SECOND);
        status = show(&query, &layout);
    }
    job_filter_clear(&query.filter);
    return status;
}
