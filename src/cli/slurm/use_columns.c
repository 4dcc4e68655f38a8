#include "cli/slurm/use_columns.h"

#include "base/file.h"
#include "base/process_tree.h"
#include "cli/slurm/facts.h"

#include <inttypes.h>
#include <string.h>

static StepUse unknown_use(void)
{
    StepUse use = {0};
    for (Gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
        for (Over over = 0; over < OVER_COUNT; over++)
            use.of[gauge][over] = NAN;
    return use;
}

/* The kernel hands over the sum of a step's tasks, so their extremes are known only for one. */
StepUse step_use_kept(const Step *step)
{
    StepUse use = unknown_use();
    if (!step->peak_memory)
        return use;
    const double sums[GAUGE_COUNT] = {
        [GAUGE_RSS] = step->tasks > 1 ? NAN : (double)step->peak_memory,
        [GAUGE_SIZE] = NAN,
        [GAUGE_READ] = step->has_traffic ? (double)step->read : NAN,
        [GAUGE_WRITTEN] = step->has_traffic ? (double)step->written : NAN,
        [GAUGE_PAGES] = step->has_traffic ? (double)step->major_faults : NAN,
        [GAUGE_CPU] = (double)(step->user_time + step->system_time),
    };
    for (Gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        double *of = use.of[gauge];
        of[OVER_TOT] = sums[gauge];
        of[OVER_AVE] = sums[gauge] / (double)MAX(step->tasks, 1);
        of[OVER_MAX] = of[OVER_MIN] = step->tasks > 1 ? NAN : sums[gauge];
        use.task[gauge][OVER_MAX] = use.task[gauge][OVER_MIN] = step->tasks > 1 ? -1 : 0;
    }
    use.of[GAUGE_RSS][OVER_MAX] = (double)step->peak_memory;
    return use;
}

static void add_process(double *task, pid_t pid)
{
    g_autofree char *status = process_read(pid, "status");
    g_autofree char *traffic = process_read(pid, "io");
    if (!status)
        return;
    task[GAUGE_RSS] += (double)text_figure(status, "VmRSS:") * 1024;
    task[GAUGE_SIZE] += (double)text_figure(status, "VmSize:") * 1024;
    task[GAUGE_READ] += traffic ? (double)text_figure(traffic, "read_bytes:") : NAN;
    task[GAUGE_WRITTEN] += traffic ? (double)text_figure(traffic, "write_bytes:") : NAN;
    task[GAUGE_CPU] += (double)process_cpu_time(pid);
}

static void add_task(StepUse *use, pid_t root, int64_t number)
{
    double task[GAUGE_COUNT] = {[GAUGE_PAGES] = NAN};
    g_autoptr(GArray) pids = process_tree_list(root, NULL);
    g_array_prepend_val(pids, root);
    for (guint i = 0; i < pids->len; i++)
        add_process(task, g_array_index(pids, pid_t, i));
    for (Gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        double *of = use->of[gauge];
        for (Over over = OVER_MAX; over <= OVER_MIN; over++)
            if (number == 0 ||
                (over == OVER_MAX ? task[gauge] > of[over] : task[gauge] < of[over])) {
                of[over] = task[gauge];
                use->task[gauge][over] = number;
            }
        of[OVER_TOT] = task[gauge] + (number ? of[OVER_TOT] : 0);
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
        if (process_figure(g_array_index(pids, pid_t, i), "status", "PPid:") == step->pid)
            add_task(&use, g_array_index(pids, pid_t, i), tasks++);
    return use;
}

char *use_format_size(int64_t bytes, char unit)
{
    int shift = 10 * (int)(strchr(ACCOUNT_UNITS, unit ? unit : 'K') - ACCOUNT_UNITS + 1);
    double size = (double)bytes / (double)(INT64_C(1) << shift);
    return g_strdup_printf("%.*f%c", shift > 10 && size != (double)(int64_t)size ? 2 : 0, size,
                           unit ? unit : 'K');
}

/* Under an hour, with milliseconds. */
char *use_format_cpu_time(Duration time)
{
    return time == 0 || time >= HOUR
               ? duration_format_clock(time)
               : g_strdup_printf("%02d:%02d.%03d", (int)(time / MINUTE), (int)(time / SECOND % 60),
                                 (int)(time / 1000 % 1000));
}

typedef struct {
    const Listed *listed;
    const StepUse *use;
    bool is_live;
    bool has_gpus; /* the job's GPUs are shown with this step */
    Over over;
    Show show;
    char unit;
} Cell;

static char unit_or(const Cell *cell, int usual)
{
    return (char)(cell->unit ? cell->unit : usual);
}

static char *read_gauge(const Cell *cell, Gauge gauge, bool in_list)
{
    double figure = cell->use->of[gauge][cell->over];
    int64_t task = cell->use->task[gauge][cell->over];
    if (isnan(figure) || (cell->show == SHOW_TASK && task < 0))
        return NULL;
    if (cell->show != SHOW_FIGURE)
        return cell->show == SHOW_NODE ? g_strdup(cell->listed->job.node_list) : fact_number(task);
    if (gauge == GAUGE_CPU)
        return cell->is_live && !in_list ? use_format_cpu_time(llround(figure))
                                         : duration_format_clock(llround(figure));
    bool is_traffic = gauge == GAUGE_READ || gauge == GAUGE_WRITTEN;
    return gauge == GAUGE_PAGES || (is_traffic && in_list)
               ? fact_number(llround(figure))
               : use_format_size(llround(figure), unit_or(cell, is_traffic ? 'M' : 'K'));
}

/* Takes over `value`, which may be NULL. */
static void add_entry(GString *list, const char *name, char *value)
{
    if (value)
        g_string_append_printf(list, "%s%s=%s", list->len ? "," : "", name, value);
    g_free(value);
}

static char *read_list(const Cell *cell, bool is_out)
{
    const Use *use = &cell->listed->use;
    bool with_gpus = cell->has_gpus && cell->show == SHOW_FIGURE;
    double percent =
        100 * (double)job_total(&cell->listed->job).gpus * use->gpu_busy_seconds / use->gpu_seconds;
    GString *list = g_string_new(NULL);
    if (is_out) {
        add_entry(list, "fs/disk", read_gauge(cell, GAUGE_WRITTEN, true));
        return g_string_free(list, FALSE);
    }
    add_entry(list, "cpu", read_gauge(cell, GAUGE_CPU, true));
    add_entry(list, "energy",
              with_gpus && !isnan(use->joules) ? fact_number(llround(use->joules)) : NULL);
    add_entry(list, "fs/disk", read_gauge(cell, GAUGE_READ, true));
    add_entry(list, "gres/gpumem",
              with_gpus && !isnan(use->gpu_memory)
                  ? use_format_size(llround(use->gpu_memory), unit_or(cell, 'M'))
                  : NULL);
    add_entry(list, "gres/gpuutil",
              with_gpus && !isnan(percent) ? fact_number(llround(percent)) : NULL);
    add_entry(list, "mem", read_gauge(cell, GAUGE_RSS, true));
    add_entry(list, "pages", read_gauge(cell, GAUGE_PAGES, true));
    add_entry(list, "vmem", read_gauge(cell, GAUGE_SIZE, true));
    return g_string_free(list, FALSE);
}

static char *describe_energy(double joules, bool is_raw)
{
    const char *unit = " KMG";
    for (; !is_raw && joules >= 1000 && unit[1]; unit++)
        joules /= 1000;
    return isnan(joules)  ? NULL
           : *unit == ' ' ? fact_number(llround(joules))
                          : g_strdup_printf("%.2f%c", joules, *unit);
}

char *use_column_read(int column, const Listed *listed, const Step *step, const StepUse *live,
                      char unit)
{
    int subject = column / SHOW_COUNT / OVER_COUNT;
    bool is_first = step && step == listed->steps->pdata[0];
    if (subject >= ENERGY)
        return !step || is_first || live
                   ? describe_energy(listed->use.joules, subject == ENERGY_RAW)
                   : NULL;
    if (!step)
        return NULL;
    StepUse kept = step_use_kept(step);
    Cell cell = {listed,
                 live ? live : &kept,
                 live,
                 is_first || live,
                 column / SHOW_COUNT % OVER_COUNT,
                 column % SHOW_COUNT,
                 unit};
    return subject < GAUGE_COUNT ? read_gauge(&cell, subject, false)
                                 : read_list(&cell, subject == TRES_OUT);
}
