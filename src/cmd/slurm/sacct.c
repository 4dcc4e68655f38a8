#include "base/calendar.h"
#include "base/foreach.h"
#include "client/slurm_commands.h"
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
    int64_t cpus[2], nodes[2], limits[2]; /* the least and the most; 0 leaves an end open */
    char unit;
    const char *since, *until, *delimiter;
    bool states_given, all_users, no_steps, is_brief, is_long, truncates;
} SacctQuery;

static bool read_range(const char *text, int64_t range[2])
{
    g_auto(GStrv) ends = g_strsplit(text, "-", 2);
    return (*ends && g_ascii_string_to_signed(ends[0], 10, 0, INT32_MAX, &range[0], NULL) &&
            g_ascii_string_to_signed(ends[1] ? ends[1] : ends[0], 10, 0, INT32_MAX, &range[1],
                                     NULL)) ||
           !command_error("'%s' is not a number, or a range such as 2-8", text);
}

/* The options that are applied here, not by the daemon. */
static bool read_sieve(SacctQuery *query, int option)
{
    if (option == 'g' || option == 'R')
        list_add(option == 'g' ? &query->groups : &query->reasons, optarg);
    if (option == 'I' || option == 'i')
        return read_range(optarg, option == 'I' ? query->cpus : query->nodes);
    g_autoptr(GError) error = NULL;
    return (option != 'k' && option != 'K') ||
           duration_parse_slurm(optarg, &query->limits[option == 'K'], &error) ||
           !command_error("%s", error->message);
}

static bool is_within(const int64_t range[2], int64_t number)
{
    return number >= range[0] && (!range[1] || number <= range[1]);
}

static bool passes_sieve(const SacctQuery *query, const JobRow *job_row)
{
    const Job *job = &job_row->job;
    g_autofree char *gid = job_field_number(job->gid);
    g_autofree char *group = query->groups ? job_field_read(job_row, JOB_FIELD_GROUP) : NULL;
    return (list_allows(query->groups, group) || list_allows(query->groups, gid)) &&
           list_allows(query->reasons, queue_status_reason(&job_row->status, job)) &&
           is_within(query->cpus, job_total(job).cpus) &&
           is_within(query->nodes, job->shape.nodes) &&
           is_within(query->limits, job->shape.time_limit);
}

static bool parse_query(SacctQuery *query, Layout *layout, int argc, char **argv)
{
    enum { NAME = OPTION_OWN, DELIMITER, UNITS, IN_MIB };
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
        {"gid", required_argument, NULL, 'g'},
        {"group", required_argument, NULL, 'g'},
        {"helpformat", no_argument, NULL, 'e'},
        {"jobs", required_argument, NULL, 'j'},
        {"local", no_argument, NULL, OPTION_IGNORED},
        {"long", no_argument, NULL, 'l'},
        {"ncpus", required_argument, NULL, 'I'},
        {"nnodes", required_argument, NULL, 'i'},
        {"noconvert", no_argument, NULL, IN_MIB},
        {"nodelist", required_argument, NULL, 'N'},
        {"name", required_argument, NULL, NAME},
        {"noheader", no_argument, NULL, 'n'},
        {"parsable", no_argument, NULL, 'p'},
        {"parsable2", no_argument, NULL, 'P'},
        {"partition", required_argument, NULL, 'r'},
        {"qos", required_argument, NULL, 'q'},
        {"starttime", required_argument, NULL, 'S'},
        {"state", required_argument, NULL, 's'},
        {"reason", required_argument, NULL, 'R'},
        {"timelimit-max", required_argument, NULL, 'K'},
        {"timelimit-min", required_argument, NULL, 'k'},
        {"truncate", no_argument, NULL, 'T'},
        {"units", required_argument, NULL, UNITS},
        {"verbose", no_argument, NULL, 'v'},
        {"uid", required_argument, NULL, 'u'},
        {"user", required_argument, NULL, 'u'},
        COMMON_OPTIONS,
        {0},
    };
    for (int option; (option = next_option(argc, argv, options, usage)) != -1;) {
        if (option == 'e') {
            layout_list_fields(sacct_columns);
            exit(0);
        }
        if (!read_sieve(query, option))
            return false;
        if (option == UNITS || option == IN_MIB)
            query->unit = g_ascii_toupper(*(option == UNITS ? optarg : "M"));
        if (query->unit && !strchr(ACCOUNT_UNITS, query->unit))
            return !command_error("Invalid unit type '%s'; use one of " ACCOUNT_UNITS, optarg);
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
                       : option == 'N' ? 'w'
                                       : option,
                       optarg);
        layout->trailing_delimiter |= option == 'p';
        layout->no_heading |= option == 'n';
        query->states_given |= option == 's';
        query->all_users |= option == 'a';
        query->no_steps |= option == 'X';
        query->is_brief |= option == 'b';
        query->is_long |= option == 'l';
        query->truncates |= option == 'T';
        query->filter.earlier_attempts |= option == 'D';
        query->since = option == 'S' ? optarg : query->since;
        query->until = option == 'E' ? optarg : query->until;
        query->delimiter = option == DELIMITER ? optarg : query->delimiter;
    }
    if (layout->delimiter && query->delimiter)
        layout->delimiter = query->delimiter;
    return optind == argc ||
           !command_error("'%s' is not an option; for a job, write -j ID", argv[optind]);
}

static bool choose_layout(const SacctQuery *query, Layout *layout)
{
    g_autofree char *fields = query->fields ? g_strjoinv(",", query->fields) : NULL;
    const char *usual = g_getenv("SACCT_FORMAT") ? g_getenv("SACCT_FORMAT") : DEFAULT_FIELDS;
    return layout_parse_fields(layout, fields            ? fields
                                       : query->is_long  ? LONG_FIELDS
                                       : query->is_brief ? BRIEF_FIELDS
                                                         : usual);
}

static bool read_period(SacctQuery *query, GError **error)
{
    const char *since = query->since || query->filter.ids ? query->since
                        : query->states_given             ? "now"
                                                          : "today";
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
    if (list_find_bad_id(filter->ids))
        return command_error("Bad job/step specified: %s", list_find_bad_id(filter->ids));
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
        if (passes_sieve(query, job_row))
            print_job(query, layout, refs, job_row);
    return 0;
}

int sacct(int argc, char **argv)
{
    SacctQuery query = {0};
    g_auto(Layout) layout = {sacct_columns, sacct_read};
    int status = parse_query(&query, &layout, argc, argv) && choose_layout(&query, &layout)
                     ? show(&query, &layout)
                     : 1;
    job_filter_clear(&query.filter);
    g_strfreev(query.fields);
    g_strfreev(query.groups);
    g_strfreev(query.reasons);
    return status;
}
