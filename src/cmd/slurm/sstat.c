/* sstat.c - shows what the running steps of a job use now. */
#include "base/foreach.h"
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

/* Prints the chosen steps that run, or only the first. Returns how many there are. */
static int print_job(const Layout *layout, const JobRow *row, const GArray *refs, bool all)
{
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    const Step *first = NULL;
    FOR_EACH(Step, step, row->steps)
        if (step->pid && job_field_is_chosen(refs, &row->job, step)) {
            g_ptr_array_add(steps, step);
            if (!first || first->number < 0)
                first = step;
        }
    FOR_EACH(const Step, step, steps)
        if (all || step == first) {
            StepUse use = step_use_live(step);
            layout_print_row(layout, &(SacctRow){row, step, &use});
        }
    return (int)steps->len;
}

int sstat(int argc, char **argv)
{
    g_auto(JobFilter) filter = {.states = ACTIVE_STATES, .with_steps = true};
    g_auto(Layout) layout = {sacct_columns, sacct_read};
    const char *fields = DEFAULT_FIELDS;
    bool all_steps = false;
    const SlurmOption options[] = {
        {"allsteps", 'a', FLAG, .flag = &all_steps},
        {"fields", 'o', VALUE, .text = &fields},
        {"format", 'o', VALUE, .text = &fields},
        {"helpformat", 'e', FLAG, option_list_fields, &layout},
        {"jobs", 'j', VALUE, .list = &filter.ids},
        {"noconvert", 0, FLAG},
        {"noheader", 'n', FLAG, .flag = &layout.no_heading},
        {"parsable", 'p', FLAG, option_set_parsable, &layout, .flag = &layout.trailing_delimiter},
        {"parsable2", 'P', FLAG, option_set_parsable, &layout},
        {"verbose", 'v', FLAG},
        {0},
    };
    if (filter_add_ids(&filter, command_read_options(argc, argv, usage, options)) || !filter.ids)
        return command_error("name a running job or step, as in -j 7 or -j 7.batch");
    if (!layout_parse_fields(&layout, fields))
        return 1;

    g_autoptr(JobList) list = list_or_exit(&filter);
    g_autoptr(GArray) refs = job_refs_parse(filter.ids);
    g_autofree char *ids = g_strjoinv(",", filter.ids);
    layout_print_heading(&layout);
    int count = 0;
    FOR_EACH(const JobRow, row, list->jobs)
        count += print_job(&layout, row, refs, all_steps || strchr(ids, '.'));
    if (count == 0)
        return command_error("no steps running for job %s; for one that has ended, see sacct", ids);
    return 0;
}
