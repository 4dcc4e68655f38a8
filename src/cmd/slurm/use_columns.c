#include "cmd/slurm/use_columns.h"

#include "cmd/slurm/job_fields.h"
#include "os/file.h"
#include "os/process_tree.h"

#include <string.h>

static StepUse unknown_use(void)
{
    StepUse use = {0};
    for (StepMetric metric = 0; metric < METRIC_COUNT; metric++)
        for (Over over = 0; over < OVER_COUNT; over++)
            use.of[metric][over] = NAN;
    return use;
}

/* Returns what was recorded of a step that has ended. The kernel gives only the sum over its tasks,
 * so the minimum and maximum are known only if it had one task. */
static StepUse recorded_use(const Step *step)
{
    StepUse use = unknown_use();
    if (!step->peak_memory)
        return use;
    const double sums[METRIC_COUNT] = {
        [METRIC_RSS] = step->tasks > 1 ? NAN : (double)step->peak_memory,
        [METRIC_SIZE] = NAN,
        [METRIC_READ] = step->has_io ? (double)step->read : NAN,
        [METRIC_WRITTEN] = step->has_io ? (double)step->written : NAN,
        [METRIC_PAGES] = step->has_io ? (double)step->major_faults : NAN,
        [METRIC_CPU] = (double)(step->user_time + step->system_time),
    };
    for (StepMetric metric = 0; metric < METRIC_COUNT; metric++) {
        double *of = use.of[metric];
        of[OVER_TOT] = sums[metric];
        of[OVER_AVE] = sums[metric] / (double)MAX(step->tasks, 1);
        of[OVER_MAX] = of[OVER_MIN] = step->tasks > 1 ? NAN : sums[metric];
        use.task[metric][OVER_MAX] = use.task[metric][OVER_MIN] = step->tasks > 1 ? -1 : 0;
    }
    use.of[METRIC_RSS][OVER_MAX] = (double)step->peak_memory;
    return use;
}

static void add_process(double *task, pid_t pid)
{
    g_autofree char *status = process_read(pid, "status");
    g_autofree char *traffic = process_read(pid, "io");
    if (!status)
        return;
    task[METRIC_RSS] += (double)proc_text_value(status, "VmRSS:") * 1024;
    task[METRIC_SIZE] += (double)proc_text_value(status, "VmSize:") * 1024;
    task[METRIC_READ] += traffic ? (double)proc_text_value(traffic, "read_bytes:") : NAN;
    task[METRIC_WRITTEN] += traffic ? (double)proc_text_value(traffic, "write_bytes:") : NAN;
    task[METRIC_CPU] += (double)process_cpu_time(pid);
}

static void add_task(StepUse *use, pid_t root, int64_t number)
{
    double task[METRIC_COUNT] = {[METRIC_PAGES] = NAN};
    g_autoptr(GArray) pids = process_tree_list(root, NULL);
    g_array_prepend_val(pids, root);
    for (guint i = 0; i < pids->len; i++)
        add_process(task, g_array_index(pids, pid_t, i));
    for (StepMetric metric = 0; metric < METRIC_COUNT; metric++) {
        double *of = use->of[metric];
        for (Over over = OVER_MAX; over <= OVER_MIN; over++)
            if (number == 0 ||
                (over == OVER_MAX ? task[metric] > of[over] : task[metric] < of[over])) {
                of[over] = task[metric];
                use->task[metric][over] = number;
            }
        of[OVER_TOT] = task[metric] + (number ? of[OVER_TOT] : 0);
        of[OVER_AVE] = of[OVER_TOT] / (double)(number + 1);
    }
}

StepUse step_use_live(const Step *step)
{
    StepUse use = unknown_use();
    int64_t tasks = 0;
    g_autoptr(GArray) pids = process_tree_list((pid_t)step->pid, NULL);
    if (step->number == STEP_BATCH)
        add_task(&use, (pid_t)step->pid, 0);
    for (guint i = 0; i < pids->len && step->number != STEP_BATCH; i++)
        if (process_value(g_array_index(pids, pid_t, i), "status", "PPid:") == step->pid)
            add_task(&use, g_array_index(pids, pid_t, i), tasks++);
    return use;
}

char *use_format_size(int64_t bytes, char unit)
{
    int shift = 10 * (int)(strchr(SIZE_UNITS, unit ? unit : 'K') - SIZE_UNITS + 1);
    double size = (double)bytes / (double)(INT64_C(1) << shift);
    return g_strdup_printf("%.*f%c", shift > 10 && size != (double)(int64_t)size ? 2 : 0, size,
                           unit ? unit : 'K');
}

/* A time under an hour is shown with milliseconds. */
char *use_format_cpu_time(Duration time)
{
    return time == 0 || time >= HOUR
               ? duration_format_clock(time)
               : g_strdup_printf("%02d:%02d.%03d", (int)(time / MINUTE), (int)(time / SECOND % 60),
                                 (int)(time / 1000 % 1000));
}

typedef struct {
    const JobRow *row;
    const StepUse *use;
    bool is_live;
    bool has_gpus; /* the job's GPUs are shown with this step */
    Over over;
    Show show;
    char unit, large_unit; /* without --units, traffic and GPU memory are in MiB */
} UseCell;

static char *read_metric(const UseCell *cell, StepMetric metric, bool in_list)
{
    double value = cell->use->of[metric][cell->over];
    int64_t task = cell->use->task[metric][cell->over];
    if (isnan(value) || (cell->show == SHOW_TASK && task < 0))
        return NULL;
    if (cell->show != SHOW_VALUE)
        return cell->show == SHOW_NODE ? g_strdup(cell->row->job.node_list) : format_number(task);
    if (metric == METRIC_CPU)
        return cell->is_live && !in_list ? use_format_cpu_time(llround(value))
                                         : duration_format_clock(llround(value));
    bool is_traffic = metric == METRIC_READ || metric == METRIC_WRITTEN;
    if (metric == METRIC_PAGES || (is_traffic && in_list))
        return format_number(llround(value));
    return use_format_size(llround(value), (char)(is_traffic ? cell->large_unit : cell->unit));
}

/* Takes ownership of `value`, which may be NULL. */
static void add_entry(GString *list, const char *name, char *value)
{
    if (value)
        g_string_append_printf(list, "%s%s=%s", list->len ? "," : "", name, value);
    g_free(value);
}

static char *read_list(const UseCell *cell, bool is_out)
{
    const ResourceUse *use = &cell->row->use;
    bool with_gpus = cell->has_gpus && cell->show == SHOW_VALUE;
    double percent =
        100 * (double)job_total(&cell->row->job).gpus * use->gpu_busy_seconds / use->gpu_seconds;
    GString *list = g_string_new(NULL);
    if (is_out) {
        add_entry(list, "fs/disk", read_metric(cell, METRIC_WRITTEN, true));
        return g_string_free(list, FALSE);
    }
    add_entry(list, "cpu", read_metric(cell, METRIC_CPU, true));
    add_entry(list, "energy",
              with_gpus && !isnan(use->joules) ? format_number(llround(use->joules)) : NULL);
    add_entry(list, "fs/disk", read_metric(cell, METRIC_READ, true));
    add_entry(list, "gres/gpumem",
              with_gpus && !isnan(use->gpu_memory)
                  ? use_format_size(llround(use->gpu_memory), cell->large_unit)
                  : NULL);
    add_entry(list, "gres/gpuutil",
              with_gpus && !isnan(percent) ? format_number(llround(percent)) : NULL);
    add_entry(list, "mem", read_metric(cell, METRIC_RSS, true));
    add_entry(list, "pages", read_metric(cell, METRIC_PAGES, true));
    add_entry(list, "vmem", read_metric(cell, METRIC_SIZE, true));
    return g_string_free(list, FALSE);
}

static char *describe_energy(double joules, bool is_raw)
{
    const char *unit = " KMG";
    for (; !is_raw && joules >= 1000 && unit[1]; unit++)
        joules /= 1000;
    return isnan(joules)  ? NULL
           : *unit == ' ' ? format_number(llround(joules))
                          : g_strdup_printf("%.2f%c", joules, *unit);
}

char *use_column_read(int column, const JobRow *row, const Step *step, const StepUse *live,
                      char unit)
{
    int subject = column / SHOW_COUNT / OVER_COUNT;
    bool is_first = step && step == row->steps->pdata[0];
    if (subject >= ENERGY)
        return !step || is_first || live ? describe_energy(row->use.joules, subject == ENERGY_RAW)
                                         : NULL;
    if (!step)
        return NULL;
    StepUse recorded = recorded_use(step);
    UseCell cell = {.row = row,
                    .use = live ? live : &recorded,
                    .is_live = live,
                    .has_gpus = is_first || live,
                    .over = column / SHOW_COUNT % OVER_COUNT,
                    .show = column % SHOW_COUNT,
                    .unit = unit,
                    .large_unit = (char)(unit ? unit : 'M')};
    return subject < METRIC_COUNT ? read_metric(&cell, subject, false)
                                  : read_list(&cell, subject == TRES_OUT);
}
