#include "base/each.h"
#include "cli/slurm/account_columns.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/facts.h"
#include "model/job_ref.h"

#include <string.h>

#define USUAL_FIELDS                                                                               \
    "JobID,MaxVMSize,AveVMSize,MaxRSS,AveRSS,MinCPU,AveCPU,NTasks,MaxDiskRead,AveDiskRead,"        \
    "MaxDiskWrite,AveDiskWrite"

static const char usage[] =
    "Usage: sstat [OPTION]... -j ID[.STEP]\n"
    "Show what a running step uses now: by default the job's first srun, or else its script.\n"
    "\n"
    "  -a, --allsteps   -n, --noheader   -p, --parsable   -P, --parsable2\n"
    "  -o, --format JobID,MaxRSS,AveCPU  -e, --helpformat\n";

static void print_step(const Layout *layout, const Listed *listed, const Step *step)
{
    StepUse use = step_use_live(step);
    layout_print_row(layout, &(AccountRow){listed, step, &use});
}

/* Returns how many steps it printed. */
static int print_job(const Layout *layout, const Listed *listed, const GArray *refs, bool all)
{
    const Step *first = NULL;
    int count = 0;
    FOR_EACH(const Step, step, listed->steps) {
        if (!step->pid || !fact_is_chosen(refs, &listed->job, step))
            continue;
        if (all)
            print_step(layout, listed, step);
        first = first && first->number >= 0 ? first : step;
        count++;
    }
    if (first && !all)
        print_step(layout, listed, first);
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
    FOR_EACH(const Listed, listed, list->jobs)
        count += print_job(layout, listed, refs, all_steps || strchr(ids, '.'));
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
    g_auto(Layout) layout = {account_columns, account_read};
    const char *fields = USUAL_FIELDS;
    bool all_steps = false;
    for (int option; (option = next_option(argc, argv, options, usage)) != -1;) {
        if (option == 'e') {
            layout_list_fields(account_columns);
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
