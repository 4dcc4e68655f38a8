#include "base/foreach.h"
#include "client/slurm_commands.h"
#include "cmd/slurm/job_fields.h"
#include "cmd/slurm/sacct_columns.h"
#include "syntax/job_ref.h"

#include <string.h>

#define DEFAULT_FIELDS                                                                             \
    "JobID,MaxVMSize,AveVMSize,MaxRSS,AveRSS,MinCPU,AveCPU,NTasks,MaxDiskRead,AveDiskRead,"        \
    "MaxDiskWrite,AveDiskWrite"

static const char usage[] =
    "Usage: sstat [OPTION]... -j ID[.STEP]\n"
    "Show what a running step uses now: by default the job's first srun, or else its script.\n"
    "\n"
    "  -a, --allsteps   -n, --noheader   -p, --parsable   -P, --parsable2\n"
    "  -o, --format JobID,MaxRSS,AveCPU  -e, --helpformat\n";

static void print_step(const Layout *layout, const JobRow *job_row, const Step *step)
{
    StepUse use = step_use_live(step);
    layout_print_row(layout, &(SacctRow){job_row, step, &use});
}

/* Returns how many steps it printed. */
static int print_job(const Layout *layout, const JobRow *job_row, const GArray *refs, bool all)
{
    const Step *first = NULL;
    int count = 0;
    FOR_EACH(const Step, step, job_row->steps) {
        if (!step->pid || !job_field_is_chosen(refs, &job_row->job, step))
            continue;
        if (all)
            print_step(layout, job_row, step);
        first = first && first->number >= 0 ? first : step;
        count++;
    }
    if (first && !all)
        print_step(layout, job_row, first);
    return count;
}

static int show(const Layout *layout, const JobFilter *filter, bool all_steps)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(JobList) list = client_list(filter, &error);
    if (!list)
        return command_failed("slurm_load_jobs", error);
    g_autoptr(GArray) refs = job_refs_parse(filter->ids);
    g_autofree char *ids = g_strjoinv(",", filter->ids);
    layout_print_heading(layout);
    int count = 0;
    FOR_EACH(const JobRow, job_row, list->jobs)
        count += print_job(layout, job_row, refs, all_steps || strchr(ids, '.'));
    return count ? 0
                 : command_error("no steps running for job %s; for one that has ended, see sacct",
                                 ids);
}

int sstat(int argc, char **argv)
{
    static const struct option options[] = {
        {"allsteps", no_argument, NULL, 'a'},
        {"fields", required_argument, NULL, 'o'},
        {"format", required_argument, NULL, 'o'},
        {"helpformat", no_argument, NULL, 'e'},
        {"jobs", required_argument, NULL, 'j'},
        {"noconvert", no_argument, NULL, OPTION_IGNORED},
        {"noheader", no_argument, NULL, 'n'},
        {"parsable", no_argument, NULL, 'p'},
        {"parsable2", no_argument, NULL, 'P'},
        {"verbose", no_argument, NULL, 'v'},
        COMMON_OPTIONS,
        {0},
    };
    g_auto(JobFilter) filter = {.states = ACTIVE_STATES, .with_steps = true};
    g_auto(Layout) layout = {sacct_columns, sacct_read};
    const char *fields = DEFAULT_FIELDS;
    bool all_steps = false;
    for (int option; (option = next_option(argc, argv, options, usage)) != -1;) {
        if (option == 'e') {
            layout_list_fields(sacct_columns);
            return 0;
        }
        filter_add(&filter, option, optarg);
        fields = option == 'o' ? optarg : fields;
        all_steps |= option == 'a';
        layout.no_heading |= option == 'n';
        layout.delimiter = option == 'p' || option == 'P' ? "|" : layout.delimiter;
        layout.trailing_delimiter |= option == 'p';
    }
    for (int i = optind; i < argc; i++)
        list_add(&filter.ids, argv[i]);
    if (!filter.ids || list_find_bad_id(filter.ids))
        return command_error("name a running job or step, as in -j 7 or -j 7.batch");
    return layout_parse_fields(&layout, fields) ? show(&layout, &filter, all_steps) : 1;
}
