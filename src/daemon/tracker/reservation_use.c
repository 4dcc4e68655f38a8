#include "daemon/tracker/reservation_use.h"

#include "admission/reservation_access.h"
#include "base/idset.h"
#include "daemon/tracker/tracker.h"
#include "os/clock.h"

typedef struct {
    Instant time;
    Resources change;
    double busy, unmeasured; /* GPUs, or CPUs if the reservation has none */
} Edge;

typedef struct {
    const Daemon *daemon;
    const Reservation *reservation;
    Period period;
    GArray *edges;
} UseScan;

static int by_time(const void *a, const void *b)
{
    return COMPARE(((const Edge *)a)->time, ((const Edge *)b)->time);
}

static void add_edges(const UseScan *scan, const Job *job, Period period, Edge rise)
{
    Resources has = rise.change = job_total(job);
    rise.time = period.from;
    const Edge edges[] = {
        rise, {period.until, {-has.cpus, -has.memory, -has.gpus}, -rise.busy, -rise.unmeasured}};
    if (!period_is_empty(period) && strv_contains(scan->reservation->nodes, job->node_list))
        g_array_append_vals(scan->edges, edges, 2);
}

/* Returns how many GPUs or CPUs the job kept busy in a part of its run, or NAN. It reads the time
 * series if the part begins after the job's start, and otherwise the totals. */
static double count_busy(const UseScan *scan, const Job *job, Period part, bool of_gpus)
{
    const Tracker *tracker = scan->daemon->tracker;
    g_autoptr(RunStats) stored = NULL;
    const RunStats *stats =
        part.from > job->start_time ? tracker_run_stats(tracker, job, &stored, NULL) : NULL;
    double busy = stats ? 0 : NAN;
    for (guint i = 0; stats && i < (of_gpus ? stats->gpus->len : 1); i++)
        busy +=
            time_series_mean(time_series_find(stats->time_series,
                                              of_gpus ? MEASURE_GPU_UTILISATION : MEASURE_CPUS, i),
                             part.from - job->start_time, part.until - job->start_time);
    ResourceUse use;
    if (!isnan(busy) || !tracker_use(tracker, job, &use, NULL))
        return busy;
    return of_gpus ? (double)job_total(job).gpus * use.gpu_busy_seconds / use.gpu_seconds
                   : use.cpu_seconds / use.seconds;
}

/* A job that started in no reservation may have moved into this one since. */
static void note_holder_job(void *context, const Job *job, const QueueStatus *status)
{
    const UseScan *scan = context;
    Period run = {job->start_time, job->start_time + job_elapsed(job, clock_now())};
    bool may_have_moved =
        !job->reserved_in || run.from < reservation_active_period(scan->reservation).from;
    if (!idset_contains(job->reserved_in, scan->reservation->id) &&
        !(may_have_moved && reservation_serves(scan->daemon->policy, scan->reservation, job)))
        return;
    bool of_gpus = reservation_size(scan->reservation, NULL).gpus > 0;
    Period part = period_overlap(run, scan->period);
    double has = (double)(of_gpus ? job_total(job).gpus : job_total(job).cpus);
    double busy = has > 0 ? count_busy(scan, job, part, of_gpus) : 0;
    add_edges(scan, job, part,
              isnan(busy) ? (Edge){.unmeasured = has} : (Edge){.busy = MIN(busy, has)});
}

bool reservation_use_in(const Daemon *daemon, const Reservation *reservation, Period period,
                        ReservationUse *use)
{
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(Edge));
    JobFilter filter = {.states = ALL_STATES & ~STATE_BIT(JOB_PENDING),
                        .since = period.from,
                        .until = period.until,
                        .earlier_attempts = true};
    if (reservation->is_maintenance || period_is_empty(period) ||
        !engine_list(daemon->engine, NULL, &filter, note_holder_job,
                     &(UseScan){daemon, reservation, period, edges}, NULL))
        return false;

    g_array_sort(edges, by_time);
    Resources size = reservation_size(reservation, NULL);
    Resource main_resource = size.gpus ? RESOURCE_GPUS : RESOURCE_CPUS;
    double capacity = (double)resources_get(&size, main_resource);
    Edge sum = {0};
    *use = (ReservationUse){0};
    for (guint i = 0; i + 1 < edges->len; i++) {
        const Edge *edge = &g_array_index(edges, Edge, i);
        sum = (Edge){0, resources_add(sum.change, edge->change), sum.busy + edge->busy,
                     sum.unmeasured + edge->unmeasured};
        double span = (double)(edge[1].time - edge->time);
        double part = span / (double)(period.until - period.from);
        double held = (double)resources_get(&sum.change, main_resource);
        double busy = CLAMP(sum.busy, 0, capacity);
        use->gpu_hours += span / HOUR * (double)MIN(sum.change.gpus, size.gpus);
        use->cpu_hours += span / HOUR * (double)MIN(sum.change.cpus, size.cpus);
        use->allocated += part * MIN(held, capacity) / capacity;
        use->busy += part * busy / capacity;
        use->unmeasured += part * MIN(sum.unmeasured, capacity - busy) / capacity;
    }
    return true;
}

Instant reservation_cleared_by(const Daemon *daemon, const Reservation *reservation, Instant start)
{
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(Edge));
    UseScan scan = {daemon, reservation, .edges = edges};
    g_autoptr(GPtrArray) running = engine_active_jobs(daemon->engine, RUNNING_STATES);
    FOR_EACH(const Job, job, running) {
        Duration limit = job->shape.time_limit;
        Period left = {start, limit == UNLIMITED ? NEVER : job->start_time + limit};
        if (!reservation_serves(daemon->policy, reservation, job))
            add_edges(&scan, job, left, (Edge){0});
    }
    g_array_sort(edges, by_time);
    Resources whole = {0};
    for (char **name = reservation->nodes; *name; name++) {
        const Node *node = name_table_find(&daemon->policy->nodes, *name);
        whole = resources_add(whole, node ? node->machine.size : (Resources){0});
    }

    Instant cleared = 0;
    Resources needed = reservation_size(reservation, NULL);
    FOR_EACH_ELEMENT(const Edge, edge, edges) {
        if (edge->time > start &&
            (needed.cpus > whole.cpus || needed.memory > whole.memory || needed.gpus > whole.gpus))
            cleared = edge->time;
        needed = resources_add(needed, edge->change);
    }
    return cleared;
}
