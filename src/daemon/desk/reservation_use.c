#include "daemon/desk/reservation_use.h"

#include "base/numbers.h"
#include "sched/holders.h"

typedef struct {
    Instant time;
    Resources change;
} Edge;

typedef struct {
    const Desk *desk;
    const Reservation *reservation;
    Period period;
    GArray *edges;
} Survey;

static int by_time(const void *a, const void *b)
{
    return COMPARE(((const Edge *)a)->time, ((const Edge *)b)->time);
}

static void add_edges(const Survey *survey, const Job *job, Period period)
{
    Resources has = job_total(job);
    const Edge edges[] = {{period.from, has}, {period.until, {-has.cpus, -has.memory, -has.gpus}}};
    if (!period_is_empty(period) && texts_contain(survey->reservation->nodes, job->node_list))
        g_array_append_vals(survey->edges, edges, 2);
}

static bool is_holders(const Survey *survey, const Job *job)
{
    return reservation_serves(survey->desk->policy, survey->reservation, job);
}

/* A job that started in no reservation may have moved into this one since. */
static void note_use(void *context, const Job *job, const Standing *standing)
{
    const Survey *survey = context;
    Period run = {job->start_time, job->start_time + job_elapsed(job, survey->desk->now)};
    bool may_have_moved = !job->reserved_in || run.from < survey->period.from;
    if (numbers_contain(job->reserved_in, survey->reservation->id) ||
        (may_have_moved && is_holders(survey, job)))
        add_edges(survey, job, period_overlap(run, survey->period));
}

json_t *reservation_use(const Desk *desk, const Reservation *reservation)
{
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(Edge));
    Period past = period_overlap(reservation_tenure(reservation), (Period){0, desk->now});
    JobFilter filter = {.states = ALL_STATES & ~STATE_BIT(JOB_PENDING),
                        .since = past.from,
                        .until = past.until,
                        .earlier_attempts = true};
    if (reservation->is_maintenance || period_is_empty(past) ||
        !engine_list(desk->daemon->engine, &filter, note_use,
                     &(Survey){desk, reservation, past, edges}, NULL))
        return json_null();

    g_array_sort(edges, by_time);
    Resources size = reservation_size(reservation, NULL);
    Resources held = {0};
    double gpu_hours = 0;
    double cpu_hours = 0;
    for (const Edge *edge = (Edge *)edges->data;
         edges->len && edge < (Edge *)edges->data + edges->len - 1; edge++) {
        held = resources_add(held, edge->change);
        double hours = (double)(edge[1].time - edge->time) / HOUR;
        gpu_hours += hours * (double)MIN(held.gpus, size.gpus);
        cpu_hours += hours * (double)MIN(held.cpus, size.cpus);
    }
    double hours = (double)(past.until - past.from) / HOUR;
    return json_pack(
        "{sf sf sf sf sf}", "gpu_hours", gpu_hours, "reserved_gpu_hours", hours * (double)size.gpus,
        "cpu_hours", cpu_hours, "reserved_cpu_hours", hours * (double)size.cpus, "fraction",
        (size.gpus ? gpu_hours / (double)size.gpus : cpu_hours / (double)size.cpus) / hours);
}

static void note_stay(void *context, const Job *job, const Standing *standing)
{
    const Survey *survey = context;
    Instant end =
        job->shape.time_limit == UNLIMITED ? NEVER : job->start_time + job->shape.time_limit;
    if (!is_holders(survey, job))
        add_edges(survey, job, (Period){survey->period.from, end});
}

Instant reservation_cleared_by(const Desk *desk, const Reservation *reservation, Instant start)
{
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(Edge));
    engine_list(desk->daemon->engine,
                &(JobFilter){.states = ACTIVE_STATES & ~STATE_BIT(JOB_PENDING)}, note_stay,
                &(Survey){desk, reservation, {start}, edges}, NULL);
    g_array_sort(edges, by_time);
    Resources whole = {0};
    for (char **name = reservation->nodes; *name; name++) {
        const Node *node = named_find(&desk->policy->nodes, *name);
        whole = resources_add(whole, node ? node->machine.size : (Resources){0});
    }

    Instant cleared = 0;
    Resources needed = reservation_size(reservation, NULL);
    for (guint i = 0; i < edges->len; i++) {
        const Edge *edge = &g_array_index(edges, Edge, i);
        if (edge->time > start &&
            (needed.cpus > whole.cpus || needed.memory > whole.memory || needed.gpus > whole.gpus))
            cleared = edge->time;
        needed = resources_add(needed, edge->change);
    }
    return cleared;
}
