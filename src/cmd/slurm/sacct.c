/* sacct.c - lists jobs and their steps from the history. */
#include "base/calendar.h"
#include "base/foreach.h"
#include "cmd/slurm/job_fields.h"
#include "cmd/slurm/sacct_columns.h"
#include "syntax/job_ref.h"

#include <string.h>
#include <unistd.h>

#define DEFAULT_FIELDS "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode"
#define BRIEF_FIELDS "JobID,State,ExitCode"
#define LONG_FIELDS                                                                                \
    "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,"            \
    "MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,"             \
    "MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,AllocCPUS,Elapsed,State,ExitCode,"                 \
    "AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,ConsumedEnergy,MaxDiskRead,"      \
    "MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,"                   \
    "MaxDiskWriteTask,AveDiskWrite,ReqTRES,AllocTRES,TRESUsageInAve,TRESUsageInMax,"               \
    "TRESUsageInMaxNode,TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode,"                     \
    "TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,"   \
    "TRESUsageOutAve,TRESUsageOutTot"

static const char usage[] =
    "Usage: sacct [OPTION]...\n"
    "List jobs from the history: by default your own, since midnight.\n"
    "\n"
    "  -j, --jobs IDS        -u, --user NAMES      -a, --allusers\n"
    "  -S, --starttime TIME  -E, --endtime TIME    -s, --state STATES\n"
    "  -A, --accounts NAMES  -r, --partition NAMES -q, --qos NAMES    --name NAMES\n"
    "  -X, --allocations     -n, --noheader        -b, --brief\n"
    "  -p, --parsable        -P, --parsable2       --delimiter TEXT\n"
    "  -o, --format JobID,JobName%30               -e, --helpformat\n"
    "  -l, --long            -D, --duplicates      -T, --truncate     --units K|M|G\n"
    "  -g, --group NAMES     -I, --ncpus MIN-MAX   -k, --timelimit-min, -K, --timelimit-max\n";

typedef struct {
    JobFilter filter;
    char **fields, **groups, **reasons;
    int64_t cpus[2], nodes[2], limits[2]; /* the minimum and the maximum; 0 leaves an end open */
    char unit;
    const char *since, *until, *delimiter;
    bool states_given, all_users, no_steps, is_brief, is_long, truncates;
} SacctQuery;

static void read_range(void *target, const char *text)
{
    int64_t *range = target;
    g_auto(GStrv) ends = g_strsplit(text, "-", 2);
    if (!*ends || !g_ascii_string_to_signed(ends[0], 10, 0, INT32_MAX, &range[0], NULL) ||
        !g_ascii_string_to_signed(ends[1] ? ends[1] : ends[0], 10, 0, INT32_MAX, &range[1], NULL))
        exit(command_error("'%s' is not a number, or a range such as 2-8", text));
}

static void read_time_limit(void *limit, const char *text)
{
    g_autoptr(GError) error = NULL;
    if (!duration_parse_slurm(text, limit, &error))
        exit(command_error("%s", error->message));
}

/* Reads --units, or --noconvert, which has no value and means MiB. */
static void read_unit(void *target, const char *text)
{
    char *unit = target;
    *unit = g_ascii_toupper(*(text ? text : "M"));
    if (!strchr(SIZE_UNITS, *unit))
        exit(command_error("Invalid unit type '%s'; use one of " SIZE_UNITS, text));
}

static bool is_within(const int64_t range[2], int64_t number)
{
    return number >= range[0] && (!range[1] || number <= range[1]);
}

/* Applies the options that the daemon's filter does not have. */
static bool is_wanted(const SacctQuery *query, const JobRow *job_row)
{
    const Job *job = &job_row->job;
    g_autofree char *gid = format_number(job->gid);
    g_autofree char *group = query->groups ? job_field_read(job_row, JOB_FIELD_GROUP) : NULL;
    return (list_allows(query->groups, group) || list_allows(query->groups, gid)) &&
           list_allows(query->reasons, queue_status_reason(&job_row->status, job)) &&
           is_within(query->cpus, job_total(job).cpus) &&
           is_within(query->nodes, job->shape.nodes) &&
           is_within(query->limits, job->shape.time_limit);
}

static bool parse_query(SacctQuery *query, Layout *layout, int argc, char **argv)
{
    JobFilter *filter = &query->filter;
    const SlurmOption options[] = {
        {"accounts", 'A', VALUE, .list = &filter->accounts},
        {"allclusters", 'L', FLAG},
        {"allocations", 'X', FLAG, .flag = &query->no_steps},
        {"allusers", 'a', FLAG, .flag = &query->all_users},
        {"brief", 'b', FLAG, .flag = &query->is_brief},
        {"clusters", 'M', VALUE},
        {"delimiter", 0, VALUE, .text = &query->delimiter},
        {"duplicates", 'D', FLAG, .flag = &filter->earlier_attempts},
        {"endtime", 'E', VALUE, .text = &query->until},
        {"fields", 'o', VALUE, .list = &query->fields},
        {"format", 'o', VALUE, .list = &query->fields},
        {"gid", 'g', VALUE, .list = &query->groups},
        {"group", 'g', VALUE, .list = &query->groups},
        {"helpformat", 'e', FLAG, option_list_fields, layout},
        {"jobs", 'j', VALUE, .list = &filter->ids},
        {"local", 0, FLAG},
        {"long", 'l', FLAG, .flag = &query->is_long},
        {"ncpus", 'I', VALUE, read_range, query->cpus},
        {"nnodes", 'i', VALUE, read_range, query->nodes},
        {"noconvert", 0, FLAG, read_unit, &query->unit},
        {"nodelist", 'N', VALUE, option_add_nodes, &filter->nodes},
        {"name", 0, VALUE, .list = &filter->names},
        {"noheader", 'n', FLAG, .flag = &layout->no_heading},
        {"parsable", 'p', FLAG, option_set_parsable, layout, .flag = &layout->trailing_delimiter},
        {"parsable2", 'P', FLAG, option_set_parsable, layout},
        {"partition", 'r', VALUE, .list = &filter->partitions},
        {"qos", 'q', VALUE, .list = &filter->qos},
        {"starttime", 'S', VALUE, .text = &query->since},
        {"state", 's', VALUE, option_add_states, &filter->states, .flag = &query->states_given},
        {"reason", 'R', VALUE, .list = &query->reasons},
        {"timelimit-max", 'K', VALUE, read_time_limit, &query->limits[1]},
        {"timelimit-min", 'k', VALUE, read_time_limit, &query->limits[0]},
        {"truncate", 'T', FLAG, .flag = &query->truncates},
        {"units", 0, VALUE, read_unit, &query->unit},
        {"verbose", 'v', FLAG},
        {"uid", 'u', VALUE, option_add_users, &filter->users},
        {"user", 'u', VALUE, option_add_users, &filter->users},
        {0},
    };
    const char *stray = *command_read_options(argc, argv, usage, options);
    if (layout->delimiter && query->delimiter)
        layout->delimiter = query->delimiter;
    if (stray)
        return !command_error("'%s' is not an option; for a job, write -j ID", stray);

    const char *format = g_getenv("SACCT_FORMAT") ? g_getenv("SACCT_FORMAT") : DEFAULT_FIELDS;
    if (query->is_long || query->is_brief)
        format = query->is_long ? LONG_FIELDS : BRIEF_FIELDS;
    g_autofree char *fields = query->fields ? g_strjoinv(",", query->fields) : NULL;
    return layout_parse_fields(layout, fields ? fields : format);
}

static bool read_period(SacctQuery *query, GError **error)
{
    const char *since = query->since;
    if (!since && !query->filter.ids)
        since = query->states_given ? "now" : "today";
    if (!since && !query->until)
        return true;
    g_autoptr(JobList) site = client_site(error);
    return site &&
           (!since || calendar_parse(since, site->site.now, site->zone, TENSE_PAST,
                                     &query->filter.since, error)) &&
           (!query->until || calendar_parse(query->until, site->site.now, site->zone, TENSE_PAST,
                                            &query->filter.until, error));
}

/* The daemon has chosen the jobs, so the ids matter again only if some name a step. */
static GArray *refs_with_steps(char **ids)
{
    for (char **id = ids; id && *id; id++)
        if (strchr(*id, '.'))
            return job_refs_parse(ids);
    return NULL;
}

static void print_job(const SacctQuery *query, const Layout *layout, const GArray *refs,
                      const JobRow *job_row)
{
    SacctRow row = {job_row, .unit = query->unit,
                    .period = query->truncates ? &query->filter : NULL};
    if (job_field_is_chosen(refs, &job_row->job, NULL))
        layout_print_row(layout, &row);
    FOR_EACH(const Step, step, job_row->steps) {
        row.step = step;
        if (!query->no_steps && job_field_is_chosen(refs, &job_row->job, step))
            layout_print_row(layout, &row);
    }
}

static int show(SacctQuery *query, const Layout *layout)
{
    JobFilter *filter = &query->filter;
    g_autoptr(GArray) refs = refs_with_steps(filter->ids);
    const char *bad = filter_add_ids(filter, NULL);
    if (bad)
        return command_error("Bad job/step specified: %s", bad);
    if (!filter->users && !filter->ids && !query->all_users && geteuid() != 0)
        filter_add_self(filter);
    if (!query->states_given)
        filter->states = ALL_STATES;
    filter->states_in_period = query->states_given;
    filter->with_steps = !query->no_steps || sacct_needs_steps(layout);

    g_autoptr(GError) error = NULL;
    g_autoptr(JobList) list = read_period(query, &error) ? client_list(filter, &error) : NULL;
    if (!list)
        return command_failed("slurm_load_jobs", error);
    layout_print_heading(layout);
    FOR_EACH(const JobRow, job_row, list->jobs)
        if (is_wanted(query, job_row))
            print_job(query, layout, refs, job_row);
    return 0;
}

int sacct(int argc, char **argv)
{
    SacctQuery query = {0};
    g_auto(Layout) layout = {sacct_columns, sacct_read};
    int status = parse_query(&query, &layout, argc, argv) ? show(&query, &layout) : 1;
    job_filter_clear(&query.filter);
    g_strfreev(query.fields);
    g_strfreev(query.groups);
    g_strfreev(query.reasons);
    return status;
}
