/* replay_report.c - what came of a replay, and of two side by side, as JSON. */
#include "analysis/demand.h"
#include "analysis/replay.h"
#include "analysis/statistics.h"
#include "fairshare/fairshare.h"

enum { MIN_RUN = 10 }; /* seconds; the customary bound, or tiny jobs would swamp the mean */
enum { WAIT, SLOWDOWN };

static void add_delay(SampleGroups *groups, Seconds wait, Seconds length)
{
    sample_groups_add(groups, WAIT, (double)wait);
    sample_groups_add(groups, SLOWDOWN,
                      MAX((double)(wait + length) / (double)MAX(length, MIN_RUN), 1));
}

static json_t *report_delays(SampleGroups *groups)
{
    return JSON_OF({"waits", sample_groups_report(groups, WAIT, "_seconds")},
                   {"slowdown", sample_groups_report(groups, SLOWDOWN, "")});
}

json_t *replay_report_recorded(const Log *log)
{
    g_autoptr(SampleGroups) groups = sample_groups_create();
    FOR_EACH_RUN(run, log)
        if (run_can_be_replayed(run) && run_has_wait(run))
            add_delay(groups, run->start - run->submit, run->length);
    return report_delays(groups);
}

static int by_falling_usage(const json_t *a, const json_t *b)
{
    return COMPARE(json_number_at(b, "usage_hours"), json_number_at(a, "usage_hours"));
}

static int by_change(const json_t *a, const json_t *b)
{
    return COMPARE(json_number_at(a, "change_seconds"), json_number_at(b, "change_seconds"));
}

/* The sums for one group or user. */
typedef struct {
    const char *name;
    double usage, contended_usage; /* in billing-seconds */
    double jobs, wait_before, wait_after;
} NameSums;

/* Returns the index in `all` of the NameSums for `name`, and adds them if they are new. */
static guint index_of(GHashTable *indices, GArray *all, const char *name)
{
    void *index = NULL;
    if (g_hash_table_lookup_extended(indices, name, NULL, &index))
        return GPOINTER_TO_UINT(index);
    g_hash_table_insert(indices, (char *)name, GUINT_TO_POINTER(all->len));
    return g_array_append_vals(all, &(NameSums){name}, 1)->len - 1;
}

static const char *parent_of(const Policy *policy, const char *name)
{
    const Account *account = name_table_find(&policy->accounts, name);
    return account && name_table_find(&policy->accounts, account->parent) ? account->parent : NULL;
}

/* A group's entitlement covers the groups within it, and so must its use.
 *
 * Every job runs in the end, so over the whole log a group gets what it asked for. What the policy
 * decides is who gets the machine while several want it. */
static json_t *report_groups(const Replay *replay)
{
    g_autoptr(GHashTable) indices = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(NameSums));
    g_autoptr(SampleGroups) waits = sample_groups_create();
    NameSums site = {0};
    FOR_EACH_RUN(run, replay->log) {
        const ReplayResult *result = &replay->results[run_index];
        if (result->start == NOT_KNOWN)
            continue;
        double usage = result->billing * (double)(result->end - result->start);
        double contended_usage = result->billing * result->contended;
        site.usage += usage;
        site.contended_usage += contended_usage;
        for (const char *name = result->account; name; name = parent_of(replay->policy, name)) {
            guint index = index_of(indices, groups, name);
            sample_groups_add(waits, index, (double)(result->start - run->submit));
            g_array_index(groups, NameSums, index).usage += usage;
            g_array_index(groups, NameSums, index).contended_usage += contended_usage;
        }
    }

    Shares *shares = shares_create(replay->policy);
    fairshare_advance(shares, 0);
    fairshare_complete(shares);
    json_t *rows = json_array();
    for (guint i = groups->len; i-- > 0;) {
        const NameSums *group = &g_array_index(groups, NameSums, i);
        double overall = site.usage > 0 ? group->usage / site.usage : 0;
        double received =
            site.contended_usage > 0 ? group->contended_usage / site.contended_usage : overall;
        json_array_append_new(
            rows,
            JSON_OF({"name", json_of_text(group->name)},
                    {"parent", json_of_text(parent_of(replay->policy, group->name))},
                    {"entitlement", json_real(shares_account(shares, group->name)->share)},
                    {"share_received", json_real(received)}, {"share_overall", json_real(overall)},
                    {"usage_hours", json_real(group->usage / 3600)},
                    {"waits", sample_groups_report(waits, i, "_seconds")}));
    }
    shares_destroy(shares);
    json_sort(rows, by_falling_usage);
    return rows;
}

/* Adds a job that did not start to `list`, unless that is full. */
static void list_job(json_t *list, const Log *log, const Run *run, const char *refusal)
{
    enum { MAX_LISTED = 10000 };
    if (json_array_size(list) < MAX_LISTED)
        json_array_append_new(list, JSON_OF({"job_id", json_of_text(run->id)},
                                            {"user", json_of_text(log_name(log, run->user))},
                                            {"reason", refusal ? json_of_text(refusal) : NULL}));
}

/* Whether the policy lacks a partition or QoS of the log. That is expected if it has only one. */
static bool is_lacking(const Log *log, Name name, const NameTable *choices)
{
    return name && choices->all->len > 1 && !name_table_find(choices, log_name(log, name));
}

/* Adds the machine and its use, from the first arrival to the last end. */
static void add_use(json_t *report, const Replay *replay)
{
    Seconds first = INT64_MAX;
    Seconds last = 0;
    double cpu_seconds = 0;
    double gpu_seconds = 0;
    FOR_EACH_RUN(run, replay->log) {
        const ReplayResult *result = &replay->results[run_index];
        if (result->start == NOT_KNOWN)
            continue;
        first = MIN(first, run->submit);
        last = MAX(last, result->end);
        cpu_seconds += (double)run->cpus * (double)(result->end - result->start);
        gpu_seconds += (double)run->gpus * (double)(result->end - result->start);
    }
    first = MIN(first, last);
    Resource resource = demand_resource(replay->log);
    Curve queued = curve_over(first, last);
    FOR_EACH_RUN(run, replay->log)
        if (replay->results[run_index].start != NOT_KNOWN)
            curve_add(&queued, run->submit, replay->results[run_index].start,
                      (double)(resource == RESOURCE_GPUS ? run->gpus : run->cpus));

    const GPtrArray *nodes = replay->policy->nodes.all;
    Resources size = {0};
    FOR_EACH(const Node, node, nodes)
        size = resources_add(
            size, (Resources){node->machine.size.cpus, node->size.memory, node->machine.size.gpus});
    bool counts_memory = replay_counts_memory(replay->policy);
    json_t *machine =
        JSON_OF({"nodes", json_integer(nodes->len)}, {"cpus", json_integer(size.cpus)},
                {"memory_bytes", counts_memory ? json_integer(size.memory) : json_null()},
                {"gpus", json_integer(size.gpus)},
                {"is_from_log", json_boolean(((Node *)nodes->pdata[0])->size.cpus == 0)});
    double span = (double)(last - first);
    json_t *utilisation = JSON_OF({"cpus", json_of_number(cpu_seconds / span / (double)size.cpus)},
                                  {"gpus", json_of_number(gpu_seconds / span / (double)size.gpus)});
    JSON_SET(report, {"machine", machine}, {"span_seconds", json_real(span)},
             {"utilisation", utilisation},
             {"demand", JSON_OF({"resource", json_string(resource_key(resource))},
                                {"queued", curve_to_json(&queued, replay->log)})});
}

json_t *replay_report(const Replay *replay)
{
    g_autoptr(SampleGroups) delays = sample_groups_create();
    json_t *refused_jobs = json_array();
    json_t *stranded_jobs = json_array();
    json_int_t refused = 0;
    json_int_t stranded = 0;
    json_int_t cut_short = 0;
    json_int_t left_out = 0;
    json_int_t moved = 0;
    FOR_EACH_RUN(run, replay->log) {
        const ReplayResult *result = &replay->results[run_index];
        left_out += result->is_replayed ? 0 : run->count;
        moved += result->is_replayed &&
                 (is_lacking(replay->log, run->partition, &replay->policy->partitions) ||
                  is_lacking(replay->log, run->qos, &replay->policy->qos));
        if (result->start != NOT_KNOWN) {
            cut_short += result->end - result->start < run->length;
            add_delay(delays, result->start - run->submit, result->end - result->start);
        } else if (result->is_replayed) {
            refused += result->refusal != NULL;
            stranded += result->refusal == NULL;
            list_job(result->refusal ? refused_jobs : stranded_jobs, replay->log, run,
                     result->refusal);
        }
    }
    json_t *report = JSON_OF(
        {"jobs_run", json_integer((json_int_t)sample_groups_count(delays, WAIT))},
        {"jobs_refused", json_integer(refused)}, {"jobs_stranded", json_integer(stranded)},
        {"jobs_cut_short", json_integer(cut_short)}, {"jobs_left_out", json_integer(left_out)},
        {"jobs_moved_to_default", json_integer(moved)});
    json_object_update_new(report, report_delays(delays));
    add_use(report, replay);
    return JSON_SET(report, {"groups", report_groups(replay)}, {"refused", refused_jobs},
                    {"stranded", stranded_jobs});
}

static json_t *report_gains(const Replay *first, const Replay *second, bool by_user)
{
    g_autoptr(GHashTable) indices = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(NameSums));
    FOR_EACH_RUN(run, first->log) {
        const ReplayResult *before = &first->results[run_index];
        const ReplayResult *after = &second->results[run_index];
        if (before->start == NOT_KNOWN || after->start == NOT_KNOWN)
            continue;
        guint index =
            index_of(indices, all, by_user ? log_name(first->log, run->user) : after->account);
        NameSums *sums = &g_array_index(all, NameSums, index);
        sums->jobs++;
        sums->wait_before += (double)(before->start - run->submit);
        sums->wait_after += (double)(after->start - run->submit);
    }
    json_t *rows = json_array();
    FOR_EACH_ELEMENT(const NameSums, sums, all) {
        json_t *means =
            json_pack("[ff]", sums->wait_before / sums->jobs, sums->wait_after / sums->jobs);
        double change = (sums->wait_after - sums->wait_before) / sums->jobs;
        json_array_append_new(rows, JSON_OF({"name", json_of_text(sums->name)},
                                            {"jobs", json_integer((json_int_t)sums->jobs)},
                                            {"mean_wait_seconds", means},
                                            {"change_seconds", json_real(change)}));
    }
    json_sort(rows, by_change);
    return rows;
}

json_t *replay_report_change(const Replay *first, const Replay *second)
{
    json_int_t counts[3] = {0};
    json_int_t only[2] = {0};
    for (guint i = 0; i < first->log->runs->len; i++) {
        Seconds before = first->results[i].start;
        Seconds after = second->results[i].start;
        if (before != NOT_KNOWN && after != NOT_KNOWN)
            counts[1 + COMPARE(after, before)]++;
        else if (before != after)
            only[after != NOT_KNOWN]++;
    }
    return JSON_OF(
        {"jobs_sooner", json_integer(counts[0])}, {"jobs_unchanged", json_integer(counts[1])},
        {"jobs_later", json_integer(counts[2])}, {"jobs_only_first", json_integer(only[0])},
        {"jobs_only_second", json_integer(only[1])}, {"groups", report_gains(first, second, false)},
        {"users", report_gains(first, second, true)});
}
