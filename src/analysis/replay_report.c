#include "analysis/replay_report.h"

#include "analysis/demand.h"
#include "analysis/distribution.h"
#include "base/foreach.h"
#include "fairshare/fairshare.h"

enum { MIN_RUN = 10 }; /* seconds; the customary bound, or tiny jobs would swamp the mean */
enum { WAIT, SLOWDOWN };

#define FOR_EACH_RESULT(run, result, replay)                                                       \
    FOR_EACH_RUN(run, (replay)->log)                                                               \
        for (const ReplayResult *result =                                                          \
                 &(replay)->results[run - (Run *)(replay)->log->runs->data];                       \
             result; result = NULL)

static void add_delay(SampleGroups *groups, Seconds wait, Seconds length)
{
    sample_groups_add(groups, WAIT, (double)wait);
    sample_groups_add(groups, SLOWDOWN,
                      MAX((double)(wait + length) / (double)MAX(length, MIN_RUN), 1));
}

static json_t *report_delays(SampleGroups *groups)
{
    return json_pack("{so so}", "waits", sample_groups_report(groups, WAIT, "_seconds"), "slowdown",
                     sample_groups_report(groups, SLOWDOWN, ""));
}

json_t *replay_report_recorded(const Log *log)
{
    g_autoptr(SampleGroups) groups = sample_groups_create();
    FOR_EACH_RUN(run, log)
        if (run_can_be_replayed(run) && run_has_wait(run))
            add_delay(groups, run->start - run->submit, run->length);
    return report_delays(groups);
}

/* Returns the place of `name` in `names`, to which it is appended if it is new. */
static guint index_of(GHashTable *indices, GPtrArray *names, const char *name)
{
    void *index = NULL;
    if (g_hash_table_lookup_extended(indices, name, NULL, &index))
        return GPOINTER_TO_UINT(index);
    g_hash_table_insert(indices, (char *)name, GUINT_TO_POINTER(names->len));
    g_ptr_array_add(names, (char *)name);
    return names->len - 1;
}

static int by_falling_usage(const json_t *a, const json_t *b)
{
    return COMPARE(json_number_at(b, "usage_hours"), json_number_at(a, "usage_hours"));
}

static int by_change(const json_t *a, const json_t *b)
{
    return COMPARE(json_number_at(a, "change_seconds"), json_number_at(b, "change_seconds"));
}

typedef struct {
    double all, contended; /* billing-seconds */
} Footprint;

static void add_to(Footprint *use, Footprint more)
{
    *use = (Footprint){use->all + more.all, use->contended + more.contended};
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
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(SampleGroups) waits = sample_groups_create();
    g_autoptr(GArray) uses = g_array_new(FALSE, TRUE, sizeof(Footprint));
    Footprint total = {0};
    FOR_EACH_RESULT(run, result, replay) {
        if (result->start == NOT_KNOWN)
            continue;
        Footprint more = {result->billing * (double)(result->end - result->start),
                          result->billing * result->contended};
        add_to(&total, more);
        for (const char *name = result->account; name; name = parent_of(replay->policy, name)) {
            guint group = index_of(indices, names, name);
            g_array_set_size(uses, names->len);
            sample_groups_add(waits, group, (double)(result->start - run->submit));
            add_to(&g_array_index(uses, Footprint, group), more);
        }
    }

    Shares *shares = shares_create(replay->policy);
    fairshare_advance(shares, 0);
    fairshare_complete(shares);
    json_t *rows = json_array();
    FOR_EACH(const char, name, names) {
        const Footprint *use = &g_array_index(uses, Footprint, name_index);
        double overall = total.all > 0 ? use->all / total.all : 0;
        json_array_insert_new(
            rows, 0,
            json_pack("{so so sf sf sf sf so}", "name", json_of_text(name), "parent",
                      json_of_text(parent_of(replay->policy, name)), "entitlement",
                      shares_account(shares, name)->share, "share_received",
                      total.contended > 0 ? use->contended / total.contended : overall,
                      "share_overall", overall, "usage_hours", use->all / 3600, "waits",
                      sample_groups_report(waits, name_index, "_seconds")));
    }
    shares_destroy(shares);
    json_sort(rows, by_falling_usage);
    return rows;
}

static bool is_refused(const ReplayResult *result)
{
    return result->refusal;
}

static bool is_stranded(const ReplayResult *result)
{
    return result->is_replayed && !result->refusal && result->start == NOT_KNOWN;
}

static json_t *list_jobs(const Replay *replay, bool (*is_wanted)(const ReplayResult *result))
{
    enum { MAX_LISTED = 10000 };
    json_t *list = json_array();
    FOR_EACH_RESULT(run, result, replay)
        if (is_wanted(result) && json_array_size(list) < MAX_LISTED)
            json_array_append_new(
                list, json_pack("{so so so*}", "job_id", json_of_text(run->id), "user",
                                json_of_text(log_name(replay->log, run->user)), "reason",
                                result->refusal ? json_of_text(result->refusal) : NULL));
    return list;
}

/* Where a policy offers no choice, a log's own names are no surprise. */
static bool is_lacking(const Log *log, Name name, const NameTable *choices)
{
    return name && choices->all->len > 1 && !name_table_find(choices, log_name(log, name));
}

static json_t *report_machine(const Policy *policy, Resources *size)
{
    *size = (Resources){0};
    FOR_EACH(const Node, node, policy->nodes.all)
        *size = resources_add(*size, (Resources){node->machine.size.cpus, node->size.memory,
                                                 node->machine.size.gpus});
    const Node *first = policy->nodes.all->pdata[0];
    return json_pack("{si sI so sI sb}", "nodes", policy->nodes.all->len, "cpus",
                     (json_int_t)size->cpus, "memory_bytes",
                     replay_counts_memory(policy) ? json_integer(size->memory) : json_null(),
                     "gpus", (json_int_t)size->gpus, "is_from_log", first->size.cpus == 0);
}

/* From the first arrival to the last end. */
static void add_use(json_t *report, const Replay *replay)
{
    Seconds first = INT64_MAX;
    Seconds last = 0;
    double cpu_seconds = 0;
    double gpu_seconds = 0;
    FOR_EACH_RESULT(run, result, replay) {
        if (result->start == NOT_KNOWN)
            continue;
        first = MIN(first, run->submit);
        last = MAX(last, result->end);
        cpu_seconds += (double)run->cpus * (double)(result->end - result->start);
        gpu_seconds += (double)run->gpus * (double)(result->end - result->start);
    }
    first = MIN(first, last);
    Resource resource = demand_resource(replay->log);
    Curve *queued = curve_create(first, last);
    FOR_EACH_RESULT(run, result, replay)
        if (result->start != NOT_KNOWN)
            curve_add(queued, run->submit, result->start,
                      (double)(resource == RESOURCE_GPUS ? run->gpus : run->cpus));

    Resources size;
    json_object_set_new(report, "machine", report_machine(replay->policy, &size));
    double span = (double)(last - first);
    json_object_update_new(report,
                           json_pack("{sf s{so so} s{ss so}}", "span_seconds", span, "utilisation",
                                     "cpus", json_of_number(cpu_seconds / span / (double)size.cpus),
                                     "gpus", json_of_number(gpu_seconds / span / (double)size.gpus),
                                     "demand", "resource", resource_key(resource), "queued",
                                     curve_finish(queued, replay->log)));
}

json_t *replay_report(const Replay *replay)
{
    g_autoptr(SampleGroups) delays = sample_groups_create();
    json_int_t refused = 0;
    json_int_t stranded = 0;
    json_int_t cut_short = 0;
    json_int_t left_out = 0;
    json_int_t moved = 0;
    FOR_EACH_RESULT(run, result, replay) {
        left_out += result->is_replayed ? 0 : run->count;
        refused += is_refused(result);
        stranded += is_stranded(result);
        moved += result->is_replayed &&
                 (is_lacking(replay->log, run->partition, &replay->policy->partitions) ||
                  is_lacking(replay->log, run->qos, &replay->policy->qos));
        if (result->start == NOT_KNOWN)
            continue;
        cut_short += result->end - result->start < run->length;
        add_delay(delays, result->start - run->submit, result->end - result->start);
    }
    json_t *report =
        json_pack("{sI sI sI sI sI sI}", "jobs_run", (json_int_t)sample_groups_count(delays, WAIT),
                  "jobs_refused", refused, "jobs_stranded", stranded, "jobs_cut_short", cut_short,
                  "jobs_left_out", left_out, "jobs_moved_to_default", moved);
    json_object_update_new(report, report_delays(delays));
    add_use(report, replay);
    json_object_update_new(report, json_pack("{so so so}", "groups", report_groups(replay),
                                             "refused", list_jobs(replay, is_refused), "stranded",
                                             list_jobs(replay, is_stranded)));
    return report;
}

static json_t *report_gains(const Replay *first, const Replay *second, bool by_user)
{
    typedef struct {
        double jobs, before, after;
    } Sums;
    g_autoptr(GHashTable) indices = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GArray) all = g_array_new(FALSE, TRUE, sizeof(Sums));
    FOR_EACH_RESULT(run, before, first) {
        const ReplayResult *after = &second->results[before - first->results];
        if (before->start == NOT_KNOWN || after->start == NOT_KNOWN)
            continue;
        guint number =
            index_of(indices, names, by_user ? log_name(first->log, run->user) : after->account);
        g_array_set_size(all, names->len);
        Sums *sums = &g_array_index(all, Sums, number);
        *sums = (Sums){sums->jobs + 1, sums->before + (double)(before->start - run->submit),
                       sums->after + (double)(after->start - run->submit)};
    }
    json_t *rows = json_array();
    FOR_EACH(const char, name, names) {
        const Sums *sums = &g_array_index(all, Sums, name_index);
        json_array_append_new(rows, json_pack("{so sI s[ff] sf}", "name", json_of_text(name),
                                              "jobs", (json_int_t)sums->jobs, "mean_wait_seconds",
                                              sums->before / sums->jobs, sums->after / sums->jobs,
                                              "change_seconds",
                                              (sums->after - sums->before) / sums->jobs));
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
    return json_pack("{sI sI sI sI sI so so}", "jobs_sooner", counts[0], "jobs_unchanged",
                     counts[1], "jobs_later", counts[2], "jobs_only_first", only[0],
                     "jobs_only_second", only[1], "groups", report_gains(first, second, false),
                     "users", report_gains(first, second, true));
}
