/* status.c - the machine and the queue at a glance, as JSON. */
#include "daemon/handlers/reservation_json.h"
#include "model/array.h"
#include "os/clock.h"
#include "store/gpus.h"
#include "store/space.h"

enum { NEXT_COUNT = 5 };

typedef struct {
    const Job *job;
    QueueStatus status;
} QueueEntry;

/* One user's part of the queue. */
typedef struct {
    int64_t running, waiting;
    Resources held;
} UserTotals;

typedef struct {
    GArray *running, *waiting; /* Entry; of those that wait, the eligible ones */
    GTree *users;              /* Tally, by name */
    GPtrArray *withholdings;
    int64_t pending, held; /* each task of an array counts */
    const Viewer *viewer;
} QueueSummary;

static void count_job(void *context, const Job *job, const QueueStatus *status)
{
    QueueSummary *summary = context;
    bool is_shown = viewer_sees_job(summary->viewer, job);
    UserTotals unlisted = {0};
    UserTotals *tally = is_shown ? g_tree_lookup(summary->users, job->user) : &unlisted;
    if (!tally)
        g_tree_insert(summary->users, job->user, tally = g_new0(UserTotals, 1));
    if (job_is_running(job))
        tally->held = resources_add(tally->held, job_total(job));
    *(job_is_running(job) ? &tally->running : &tally->waiting) += array_size(job);
    summary->pending += job_is_running(job) ? 0 : array_size(job);
    summary->held += job_is_running(job) || !job->hold ? 0 : array_size(job);
    if (job_is_running(job) || (is_shown && job_is_eligible(job)))
        g_array_append_vals(job_is_running(job) ? summary->running : summary->waiting,
                            &(QueueEntry){job, *status}, 1);
}

static json_t *report_gpu(Engine *engine, const Gpu *gpu, const QueueSummary *summary)
{
    json_t *report =
        json_pack("{si so so so so sn}", "index", gpu->index, "uuid", json_of_text(gpu->uuid),
                  "type", json_of_text(gpu->type), "model", json_of_text(gpu->model), "withheld",
                  drain_to_json(engine_find_drain(engine, false, gpu->uuid)), "job");
    const Withholding *withholding = withholdings_find(summary->withholdings, gpu->uuid);
    if (withholding)
        json_object_set_new(json_object_get(report, "withheld"), "cause",
                            json_string(gpu_cause_info(withholding->cause)->key));
    for (guint i = 0; i < summary->running->len; i++) {
        const QueueEntry *entry = &g_array_index(summary->running, QueueEntry, i);
        if (strv_contains(entry->job->gpu_uuids, gpu->uuid))
            json_object_set_new(report, "job", job_to_json(entry->job, &entry->status));
    }
    return report;
}

static json_t *report_node(Engine *engine, const Node *node, const QueueSummary *summary)
{
    Resources used = {0};
    for (guint i = 0; i < summary->running->len; i++) {
        const Job *job = g_array_index(summary->running, QueueEntry, i).job;
        for (const NodeAllocation *allocation = job->allocations;
             allocation < job->allocations + job->shape.nodes; allocation++)
            if (allocation->node == node->index)
                used = resources_add(used, job->shape.each);
    }
    json_t *gpus = json_array();
    for (int i = 0; i < node->machine.size.gpus; i++)
        json_array_append_new(gpus, report_gpu(engine, &node->machine.gpus[i], summary));
    Resources reserved = {0};
    bool in_maintenance = false;
    FOR_EACH(const Reservation, reservation, engine_decisions(engine)->reservations) {
        if (!period_has(reservation_active_period(reservation), clock_now()))
            continue;
        if (reservation->is_maintenance)
            in_maintenance |= strv_contains(reservation->nodes, node->name);
        else
            reserved = resources_add(reserved, reservation_size(reservation, node->name));
    }
    return json_pack("{so so sb so so so so}", "name", json_of_text(node->name), "reserved",
                     resources_to_json(&reserved), "maintenance", in_maintenance, "drained",
                     drain_to_json(engine_find_drain(engine, false, node->name)), "total",
                     resources_to_json(&node->machine.size), "allocated", resources_to_json(&used),
                     "gpus", gpus);
}

static json_t *report_partition(const Daemon *daemon, const Partition *partition)
{
    const Policy *policy = engine_policy(daemon->engine);
    json_t *nodes = json_array();
    FOR_EACH(const Node, node, partition->nodes)
        json_array_append_new(nodes, json_of_text(node->name));
    return json_pack(
        "{so sb sb so so so so so sI}", "name", json_of_text(partition->name), "default",
        partition == policy->default_partition, "gpus", partition->has_gpus, "default_time_seconds",
        json_of_duration(partition->default_time ? partition->default_time : UNLIMITED),
        "max_time_seconds", json_of_duration(partition->max_time), "nodes", nodes, "accounts",
        names_to_json(partition->accounts), "down",
        drain_to_json(engine_find_drain(daemon->engine, true, partition->name)),
        "default_memory_per_cpu_bytes",
        (json_int_t)partition_memory_per_cpu(partition, partition->nodes->pdata[0]));
}

static gboolean add_user(void *name, void *value, void *list)
{
    const UserTotals *tally = value;
    json_t *report = json_pack("{so sI sI}", "user", json_of_text(name), "running",
                               (json_int_t)tally->running, "waiting", (json_int_t)tally->waiting);
    json_object_update_new(report, resources_to_json(&tally->held));
    json_array_append_new(list, report);
    return FALSE;
}

static int by_turn(const void *first, const void *second)
{
    const QueueEntry *a = first;
    const QueueEntry *b = second;
    return queue_status_compare(a->job, &a->status, b->job, &b->status);
}

static int by_name(const void *a, const void *b, void *unused)
{
    return g_strcmp0(a, b);
}

bool handle_status(Context *ctx, GError **error)
{
    Daemon *daemon = ctx->daemon;
    const Caller *caller = ctx->client;
    const Policy *policy = engine_policy(daemon->engine);
    g_autoptr(GArray) running = g_array_new(FALSE, FALSE, sizeof(QueueEntry));
    g_autoptr(GArray) waiting = g_array_new(FALSE, FALSE, sizeof(QueueEntry));
    g_autoptr(GTree) users = g_tree_new_full(by_name, NULL, NULL, g_free);
    g_autoptr(GPtrArray) withholdings = store_withholdings(daemon->store, error);
    QueueSummary summary = {running, waiting, users, withholdings, .viewer = caller->viewer};
    if (!withholdings || !engine_list(daemon->engine, &(JobFilter){.states = ACTIVE_STATES},
                                      count_job, &summary, error))
        return false;

    json_t *report = ctx->report;
    json_object_update_new(
        report, json_pack("{sI sI sI s[] s[] s[] s[]}", "running", (json_int_t)running->len,
                          "waiting", (json_int_t)summary.pending, "held", (json_int_t)summary.held,
                          "nodes", "partitions", "users", "next"));
    FOR_EACH(const Node, node, policy->nodes.all)
        json_array_append_new(json_object_get(report, "nodes"),
                              report_node(daemon->engine, node, &summary));
    FOR_EACH(const Partition, partition, policy->partitions.all)
        json_array_append_new(json_object_get(report, "partitions"),
                              report_partition(daemon, partition));
    json_object_update_new(
        report, json_pack("{so s[]}", "billing", billing_to_json(&policy->billing), "stuck"));
    for (guint i = 0; i < running->len; i++) {
        const QueueEntry *entry = &g_array_index(running, QueueEntry, i);
        if (entry->job->stuck_since)
            json_array_append_new(json_object_get(report, "stuck"),
                                  job_to_json(entry->job, &entry->status));
    }
    json_object_set_new(report, "alerts",
                        json_integer(store_count_uncleared(daemon->store, caller->name)));
    if (daemon->hardware_fault && engine_capabilities(daemon->engine).runs_jobs)
        json_object_set_new(report, "hardware_fault",
                            json_of_text(daemon->hardware_fault->message));
    json_object_set_new(report, "disk_full", json_boolean(!store_has_room(daemon->store, 0)));
    json_object_set_new(report, "store_fault", json_of_text(store_write_fault(daemon->store)));
    json_object_set_new(report, "reservations", json_array());
    Instant now = clock_now();
    FOR_EACH(const Reservation, reservation, engine_decisions(daemon->engine)->reservations)
        if (reservation_active_period(reservation).until > now)
            json_array_append_new(json_object_get(report, "reservations"),
                                  reservation_to_json(policy, reservation, now));
    g_tree_foreach(users, add_user, json_object_get(report, "users"));
    g_array_sort(waiting, by_turn);
    for (guint i = 0; i < MIN(waiting->len, NEXT_COUNT); i++) {
        const QueueEntry *entry = &g_array_index(waiting, QueueEntry, i);
        json_array_append_new(json_object_get(report, "next"),
                              job_to_json(entry->job, &entry->status));
    }
    return true;
}
