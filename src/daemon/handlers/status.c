/* status.c - the machine and the queue at a glance, as JSON. */
#include "daemon/auth/visibility.h"
#include "daemon/handlers/jobs.h"
#include "daemon/handlers/reservation.h"
#include "model/array.h"
#include "store/gpus.h"
#include "store/space.h"

enum { NEXT_COUNT = 5 };

/* One user's part of the queue. */
typedef struct {
    int64_t running, waiting;
    Resources held;
} UserTotals;

typedef struct {
    const Viewer *viewer;
    GArray *running;       /* every running job, as a ListedJob */
    GArray *eligible;      /* the waiting jobs that may start, and that the viewer sees */
    GTree *users;          /* UserTotals by name, of the jobs that the viewer sees */
    int64_t waiting, held; /* each task of an array counts */
    GPtrArray *withholdings;
    json_t *stuck;
} QueueSummary;

static void count_for_user(GTree *users, const Job *job)
{
    UserTotals *totals = g_tree_lookup(users, job->user);
    if (!totals)
        g_tree_insert(users, job->user, totals = g_new0(UserTotals, 1));
    if (job_is_running(job)) {
        totals->running += array_size(job);
        totals->held = resources_add(totals->held, job_total(job));
    } else {
        totals->waiting += array_size(job);
    }
}

static void count_job(void *context, const Job *job, const QueueStatus *status)
{
    QueueSummary *summary = context;
    ListedJob entry = {job, *status};
    bool is_shown = viewer_sees_job(summary->viewer, job);
    if (is_shown)
        count_for_user(summary->users, job);
    if (job_is_running(job)) {
        g_array_append_val(summary->running, entry);
        if (is_shown && job->stuck_since)
            json_array_append_new(summary->stuck, job_to_json(job, status));
        return;
    }
    summary->waiting += array_size(job);
    if (job->hold)
        summary->held += array_size(job);
    if (is_shown && job_is_eligible(job))
        g_array_append_val(summary->eligible, entry);
}

static json_t *gpu_job_to_json(const Gpu *gpu, const QueueSummary *summary)
{
    for (guint i = summary->running->len; i-- > 0;) {
        const ListedJob *entry = &g_array_index(summary->running, ListedJob, i);
        if (strv_contains(entry->job->gpu_uuids, gpu->uuid))
            return viewer_sees_job(summary->viewer, entry->job)
                       ? job_to_json(entry->job, &entry->status)
                       : private_job_to_json();
    }
    return json_null();
}

static json_t *gpu_to_json(Engine *engine, const Gpu *gpu, const QueueSummary *summary)
{
    const Drain *drain = engine_find_drain(engine, gpu->uuid, DRAIN_GPU);
    const Withholding *withholding = withholdings_find(summary->withholdings, gpu->uuid);
    json_t *withheld = drain_to_json(drain);
    if (drain && withholding)
        JSON_SET(withheld, {"cause", json_string(gpu_cause_info(withholding->cause)->key)});
    return JSON_OF({"index", json_integer(gpu->index)}, {"uuid", json_of_text(gpu->uuid)},
                   {"type", json_of_text(gpu->type)}, {"model", json_of_text(gpu->model)},
                   {"withheld", withheld}, {"job", gpu_job_to_json(gpu, summary)});
}

static json_t *node_to_json(const Context *ctx, const Node *node, const QueueSummary *summary)
{
    Resources used = {0};
    FOR_EACH_ELEMENT(const ListedJob, entry, summary->running)
        for (int64_t n = 0; n < entry->job->shape.nodes; n++)
            if (entry->job->allocations[n].node == node->index)
                used = resources_add(used, entry->job->shape.each);
    json_t *gpus = json_array();
    for (int i = 0; i < node->machine.size.gpus; i++)
        json_array_append_new(gpus, gpu_to_json(ctx->engine, &node->machine.gpus[i], summary));
    Resources reserved = {0};
    bool in_maintenance = false;
    FOR_EACH(const Reservation, reservation, engine_decisions(ctx->engine)->reservations) {
        if (!period_has(reservation_active_period(reservation), ctx->now))
            continue;
        if (reservation->is_maintenance)
            in_maintenance |= strv_contains(reservation->nodes, node->name);
        else
            reserved = resources_add(reserved, reservation_size(reservation, node->name));
    }
    return JSON_OF(
        {"name", json_of_text(node->name)}, {"reserved", resources_to_json(reserved)},
        {"maintenance", json_boolean(in_maintenance)},
        {"drained", drain_to_json(engine_find_drain(ctx->engine, node->name, DRAIN_NODE))},
        {"total", resources_to_json(node->machine.size)}, {"allocated", resources_to_json(used)},
        {"gpus", gpus});
}

static json_t *partition_to_json(Engine *engine, const Partition *partition)
{
    json_t *nodes = json_array();
    FOR_EACH(const Node, node, partition->nodes)
        json_array_append_new(nodes, json_of_text(node->name));
    Duration default_time = partition->default_time ? partition->default_time : UNLIMITED;
    int64_t memory_per_cpu = partition_memory_per_cpu(partition, partition->nodes->pdata[0]);
    return JSON_OF(
        {"name", json_of_text(partition->name)},
        {"default", json_boolean(partition == engine_policy(engine)->default_partition)},
        {"gpus", json_boolean(partition->has_gpus)},
        {"default_time_seconds", json_of_duration(default_time)},
        {"max_time_seconds", json_of_duration(partition->max_time)}, {"nodes", nodes},
        {"accounts", json_of_names(partition->accounts)},
        {"down", drain_to_json(engine_find_drain(engine, partition->name, DRAIN_PARTITION))},
        {"default_memory_per_cpu_bytes", json_integer(memory_per_cpu)});
}

static gboolean add_user(void *name, void *value, void *list)
{
    const UserTotals *totals = value;
    json_t *user = JSON_OF({"user", json_of_text(name)}, {"running", json_integer(totals->running)},
                           {"waiting", json_integer(totals->waiting)});
    json_array_append_new(list, json_set_resources(user, totals->held));
    return FALSE;
}

static int by_name(const void *a, const void *b, void *unused)
{
    return g_strcmp0(a, b);
}

bool handle_status(Context *ctx, GError **error)
{
    Daemon *daemon = ctx->daemon;
    const Policy *policy = ctx->live_policy;
    g_autoptr(GArray) running = g_array_new(FALSE, FALSE, sizeof(ListedJob));
    g_autoptr(GArray) eligible = g_array_new(FALSE, FALSE, sizeof(ListedJob));
    g_autoptr(GTree) users = g_tree_new_full(by_name, NULL, NULL, g_free);
    g_autoptr(GPtrArray) withholdings = store_withholdings(daemon->store, error);
    QueueSummary summary = {.viewer = ctx->viewer,
                            .running = running,
                            .eligible = eligible,
                            .users = users,
                            .withholdings = withholdings,
                            .stuck = context_add_list(ctx, "stuck")};
    if (!withholdings || !engine_list(daemon->engine, NULL, &(JobFilter){.states = ACTIVE_STATES},
                                      count_job, &summary, error))
        return false;

    json_t *nodes = context_add_list(ctx, "nodes");
    if (!viewer_hides(ctx->viewer, PRIVATE_NODES))
        FOR_EACH(const Node, node, policy->nodes.all)
            json_array_append_new(nodes, node_to_json(ctx, node, &summary));
    json_t *partitions = context_add_list(ctx, "partitions");
    if (!viewer_hides(ctx->viewer, PRIVATE_PARTITIONS))
        FOR_EACH(const Partition, partition, policy->partitions.all)
            json_array_append_new(partitions, partition_to_json(daemon->engine, partition));
    g_tree_foreach(users, add_user, context_add_list(ctx, "users"));

    json_t *next = context_add_list(ctx, "next");
    g_array_sort(eligible, listed_job_compare);
    for (guint i = 0; i < MIN(eligible->len, NEXT_COUNT); i++) {
        const ListedJob *entry = &g_array_index(eligible, ListedJob, i);
        json_array_append_new(next, job_to_json(entry->job, &entry->status));
    }
    json_t *reservations = context_add_list(ctx, "reservations");
    FOR_EACH(const Reservation, reservation, engine_decisions(daemon->engine)->reservations)
        if (reservation_active_period(reservation).until > ctx->now &&
            caller_sees_reservation(daemon, ctx->caller, reservation))
            json_array_append_new(reservations, reservation_to_json(policy, reservation, ctx->now));

    JSON_SET(ctx->report, {"running", json_integer(running->len)},
             {"waiting", json_integer(summary.waiting)}, {"held", json_integer(summary.held)},
             {"billing", billing_to_json(&policy->billing)},
             {"alerts", json_integer(store_count_uncleared(ctx->store, ctx->caller_name))},
             {"disk_full", json_boolean(!store_has_space(ctx->store, 0))},
             {"store_fault", json_of_text(store_write_fault(ctx->store))});
    if (daemon->hardware_fault && daemon->local)
        JSON_SET(ctx->report, {"hardware_fault", json_of_text(daemon->hardware_fault->message)});
    return true;
}
