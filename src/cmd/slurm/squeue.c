/* squeue.c - lists the jobs in the queue, or their steps. */
#include "base/foreach.h"
#include "base/idset.h"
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

/* Compares as Slurm does by default: by partition, state and falling priority. Waiting jobs come in
 * the order of the queue. */
static int compare_by_default(const void *first, const void *second)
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
                                   &(SortKey){column, at > keys && at[-1] == '-' ? -1 : 1});
    }
    return true;
}

typedef struct {
    JobFilter filter;
    bool states_given, is_long, starts, by_task, only_states;
    bool by_license;  /* no job has one, so none is listed */
    guint64 interval; /* seconds */
    const char *format, *long_format, *sort;
} SqueueQuery;

static void read_interval(void *interval, const char *value)
{
    if (!g_ascii_string_to_unsigned(value, 10, 1, INT32_MAX, interval, NULL))
        exit(command_error("--iterate takes a whole number of seconds"));
}

static bool choose_layout(const SqueueQuery *query, Layout *layout)
{
    const char *format = g_getenv("SQUEUE_FORMAT") ? g_getenv("SQUEUE_FORMAT") : DEFAULT_FORMAT;
    if (query->filter.with_steps) {
        layout->columns = queue_step_columns;
        layout->read = queue_read_step;
        format = STEP_FORMAT;
    } else if (query->only_states) {
        format = STATE_FORMAT;
    } else if (query->starts || query->is_long) {
        format = query->starts ? START_FORMAT : LONG_FORMAT;
    }
    if (query->long_format)
        return layout_parse_long(layout, query->long_format);
    return layout_parse_percent(layout, query->format ? query->format : format);
}

static bool parse_query(SqueueQuery *query, Layout *layout, int argc, char **argv)
{
    JobFilter *filter = &query->filter;
    const SlurmOption options[] = {
        {"account", 'A', VALUE, .list = &filter->accounts},
        {"all", 'a', FLAG},
        {"array", 'r', FLAG, .flag = &query->by_task},
        {"array-unique", 'r', FLAG, .flag = &query->by_task},
        {"licenses", 'L', VALUE, .flag = &query->by_license},
        {"priority", 'P', FLAG},
        {"reservation", 'R', VALUE, .list = &filter->reservations},
        {"clusters", 'M', VALUE},
        {"format", 'o', VALUE, .text = &query->format},
        {"Format", 'O', VALUE, .text = &query->long_format},
        {"hide", 0, FLAG},
        {"iterate", 'i', VALUE, read_interval, &query->interval},
        {"jobs", 'j', MAYBE, .list = &filter->ids},
        {"local", 0, FLAG},
        {"long", 'l', FLAG, .flag = &query->is_long},
        {"me", 0, FLAG, option_add_self, filter},
        {"name", 'n', VALUE, .list = &filter->names},
        {"noconvert", 0, FLAG},
        {"nodelist", 'w', VALUE, option_add_nodes, &filter->nodes},
        {"only-job-state", 0, FLAG, .flag = &query->only_states},
        {"noheader", 'h', FLAG, .flag = &layout->no_heading},
        {"partition", 'p', VALUE, .list = &filter->partitions},
        {"qos", 'q', VALUE, .list = &filter->qos},
        {"sort", 'S', VALUE, .text = &query->sort},
        {"start", 0, FLAG, .flag = &query->starts},
        {"states", 't', VALUE, option_add_states, &filter->states, .flag = &query->states_given},
        {"steps", 's', MAYBE, .flag = &filter->with_steps, .list = &filter->ids},
        {"verbose", 'v', FLAG},
        {"user", 'u', VALUE, option_add_users, &filter->users},
        {"users", 'u', VALUE, option_add_users, &filter->users},
        {0},
    };
    /* The value of -j is optional, so "-j 7" leaves the id among the other words. */
    const char *bad = filter_add_ids(filter, command_read_options(argc, argv, usage, options));
    if (!query->states_given)
        filter->states = query->starts ? STATE_BIT(JOB_PENDING) : ACTIVE_STATES;
    return bad ? !command_error("Invalid job id: %s", bad) : choose_layout(query, layout);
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

static void print_tasks(const Layout *layout, const JobRow *row)
{
    g_autoptr(GArray) tasks = idset_parse(row->job.array.tasks);
    for (guint i = 0; i < tasks->len; i++) {
        g_autofree char *task = format_number(g_array_index(tasks, unsigned, i));
        JobRow one = *row;
        one.job.array.tasks = task;
        one.status.likely_start =
            start_of_task(row->status.likely_start, row->status.likely_last_start, i, tasks->len);
        layout_print_row(layout, &one);
    }
}

static void print_jobs(const SqueueQuery *query, const Layout *layout, const JobList *list)
{
    g_autoptr(GArray) refs = query->filter.ids ? job_refs_parse(query->filter.ids) : NULL;
    FOR_EACH(const JobRow, row, list->jobs) {
        if (query->filter.with_steps) {
            FOR_EACH(const Step, step, row->steps)
                if (!step->end_time && job_field_is_chosen(refs, &row->job, step))
                    layout_print_row(layout, &(QueueStep){row, step});
        } else if (query->by_task && row->job.array.tasks) {
            print_tasks(layout, row);
        } else {
            layout_print_row(layout, row);
        }
    }
}

static int show(const SqueueQuery *query, const Layout *layout)
{
    g_autoptr(GError) error = NULL;
    JobFilter filter = query->filter;
    filter.with_forecasts = !filter.with_steps && layout_shows(layout, JOB_FIELD_START);
    g_autoptr(JobList) list = fetch(filter, &error);
    if (!list)
        return command_failed("slurm_load_jobs", error);
    if (names_unknown_job(&query->filter, list)) {
        fputs("slurm_load_jobs error: Invalid job id specified\n", stderr);
        return 1;
    }
    if (!query->sort)
        g_ptr_array_sort(list->jobs, compare_by_default);
    if (!sort_by(list->jobs, query->sort ? query->sort : query->starts ? "S" : ""))
        return 1;

    if ((query->is_long || query->interval) && !layout->no_heading)
        print_date_line(list->site.now, list->zone);
    layout_print_heading(layout);
    if (!query->by_license)
        print_jobs(query, layout, list);
    return 0;
}

int squeue(int argc, char **argv)
{
    static char buffer[1 << 16]; /* what a pipe holds */
    setvbuf(stdout, buffer, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, sizeof buffer);
    SqueueQuery query = {0};
    g_auto(Layout) layout = {queue_columns, queue_read};
    int status = parse_query(&query, &layout, argc, argv) ? show(&query, &layout) : 1;
    while (status == 0 && query.interval && putchar('\n') > 0 && fflush(stdout) == 0) {
        g_usleep(query.interval * SECOND);
        status = show(&query, &layout);
    }
    job_filter_clear(&query.filter);
    return status;
}
