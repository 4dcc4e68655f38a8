/* share.c - the share tree as JSON: a flat list, each account followed by what is below it. */
#include "base/foreach.h"
#include "daemon/handlers/handler.h"
#include "os/clock.h"

typedef struct {
    json_t *list;
    GPtrArray *running;
    Instant now;
    bool is_fair_tree;
    const Viewer *viewer;
    json_t *hidden; /* the rows that are not in `list` */
} ShareWalk;

static void add_to(json_t *sums, const char *key, double more)
{
    json_object_set_new(sums, key, json_real(json_number_at(sums, key) + more));
}

/* What a user's running jobs may still use before their limits. */
static void add_minutes_left(const ShareWalk *walk, const Association *at, json_t *sums)
{
    FOR_EACH(const Job, job, walk->running) {
        if (!g_str_equal(job->user, at->user) || !g_str_equal(job->spec.account, at->account))
            continue;
        double minutes =
            (double)MAX(job->shape.time_limit - job_elapsed(job, walk->now), 0) / MINUTE;
        Resources total = job_total(job);
        add_to(sums, "cpus", minutes * (double)total.cpus);
        add_to(sums, "memory_bytes", minutes * (double)total.memory);
        add_to(sums, "gpus", minutes * (double)total.gpus);
        add_to(sums, "nodes", minutes * (double)job->shape.nodes);
        add_to(sums, "billing", minutes * job->billing);
    }
}

/* Returns its "minutes_left", for the account above to add up. `depth` does not count the hidden
 * accounts above it. */
static json_t *add_associations(const ShareWalk *walk, const Association *at, int depth)
{
    bool is_fair_tree = walk->is_fair_tree;
    bool has_level = is_fair_tree && at->parent && !association_uses_parent_share(at);
    json_t *row = json_object();
    json_object_set_new(row, "account", json_of_text(at->account));
    json_object_set_new(row, "user", json_of_text(at->user));
    json_object_set_new(row, "depth", json_integer(depth));
    json_object_set_new(row, "shares",
                        association_uses_parent_share(at) ? json_null() : json_integer(at->shares));
    json_object_set_new(row, "share", json_real(at->share));
    json_object_set_new(row, "level_share", json_real(at->level_share));
    json_object_set_new(row, "usage_hours", json_real(at->usage * SECOND / HOUR));
    json_object_set_new(row, "usage_fraction", json_real(at->site_usage));
    json_object_set_new(row, "balance_hours", json_real(at->current_balance * SECOND / HOUR));
    json_object_set_new(row, "effective_usage", json_real(at->effective_usage));
    json_object_set_new(row, "level_fs", has_level ? json_of_number(at->level_fs) : json_null());
    json_object_set_new(row, "factor",
                        at->user || !is_fair_tree ? json_real(at->factor) : json_null());
    json_t *sums = json_pack("{sf sf sf sf sf}", "cpus", 0., "memory_bytes", 0., "gpus", 0.,
                             "nodes", 0., "billing", 0.);
    json_object_set_new(row, "minutes_left", sums);
    bool is_shown = viewer_sees(walk->viewer, PRIVATE_USAGE, at->user, at->account);
    json_array_append_new(is_shown ? walk->list : walk->hidden, row);

    if (at->user && is_shown)
        add_minutes_left(walk, at, sums);
    FOR_EACH(const Association, child, at->children) {
        json_t *below = add_associations(walk, child, depth + (is_shown || depth == 0));
        for (void *sum = json_object_iter(below); sum; sum = json_object_iter_next(below, sum))
            add_to(sums, json_object_iter_key(sum), json_real_value(json_object_iter_value(sum)));
    }
    return sums;
}

/* Everyone's use fades alike, so a factor rises only as others go on working. This supposes that
 * they keep their recent use level, while the user's halves with each half-life. */
static json_t *report_recovery(const Daemon *daemon, const json_t *row, Instant now)
{
    enum { STEPS_IN_HALF_LIFE = 28, HALF_LIVES = 10 };
    const char *account = json_text_at(row, "account");
    Duration half_life = engine_policy(daemon->engine)->fairshare.half_life;
    Instant recovered = json_number_at(row, "factor") >= 0.5 ? now : 0;
    json_t *points = json_array();
    for (int step = 0; step <= STEPS_IN_HALF_LIFE * HALF_LIVES;
         step += step < 2 * STEPS_IN_HALF_LIFE ? 1 : 7) {
        double lives = (double)step / STEPS_IN_HALF_LIFE;
        Instant time = now + (Duration)(lives * (double)half_life);
        bool is_plotted = lives <= 2 && step % 4 == 0;
        if (recovered && !is_plotted)
            continue;
        double factor = engine_factor_if_faded(daemon->engine, account, json_text_at(row, "user"),
                                               exp2(-lives));
        recovered = !recovered && factor >= 0.5 ? time : recovered;
        if (is_plotted)
            json_array_append_new(points, json_pack("{so so}", "time", json_of_instant(time),
                                                    "factor", json_of_number(factor)));
    }
    return json_pack("{so so so}", "account", json_of_text(account), "time",
                     json_of_instant(recovered), "points", points);
}

static void collect(void *jobs, const Job *job, const QueueStatus *status)
{
    g_ptr_array_add(jobs, (Job *)job);
}

bool handle_share(Context *ctx, GError **error)
{
    Daemon *daemon = ctx->daemon;
    const Caller *caller = ctx->client;
    const Policy *policy = engine_policy(daemon->engine);
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    if (!engine_list(daemon->engine,
                     &(JobFilter){.states = ACTIVE_STATES & ~STATE_BIT(JOB_PENDING)}, collect,
                     running, error))
        return false;
    g_autoptr(json_t) hidden = json_array();
    ShareWalk walk = {json_array(),   running,
                      clock_now(),    policy->fairshare.algorithm == ALGORITHM_FAIR_TREE,
                      caller->viewer, hidden};
    add_associations(&walk, engine_shares(daemon->engine), 0);

    json_t *report = ctx->report;
    json_object_set_new(report, "algorithm",
                        json_string(algorithm_name(policy->fairshare.algorithm)));
    json_object_set_new(report, "half_life_seconds", json_of_duration(policy->fairshare.half_life));
    json_object_set_new(report, "billing", billing_to_json(&policy->billing));
    json_object_set_new(report, "associations", walk.list);
    json_object_set_new(report, "weights",
                        policy->priority.order == ORDER_MULTIFACTOR ? weights_to_json(policy)
                                                                    : json_null());
    json_object_set_new(report, "recovery", json_array());
    FOR_EACH_JSON(row, walk.list)
        if (json_is_at(row, "user", caller->name) && json_number_at(row, "share") > 0)
            json_array_append_new(json_object_get(report, "recovery"),
                                  report_recovery(daemon, row, walk.now));
    return true;
}
