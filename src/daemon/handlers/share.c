/* share.c - the share tree as JSON: a flat list, each account followed by what is below it. */
#include "base/foreach.h"
#include "daemon/handlers/handler.h"
#include "os/clock.h"

/* The factor of someone who has used exactly their share. */
#define NEUTRAL_FACTOR 0.5

typedef struct {
    const Caller *caller;
    GPtrArray *running;
    Instant now;
    bool is_fair_tree;
    json_t *rows;
    GArray *own; /* copies of the caller's Associations, since fading changes the tree's */
} ShareWalk;

/* What running jobs may still use before their limits, in minutes of each resource. */
typedef struct {
    double cpus, memory, gpus, nodes, billing;
} MinutesLeft;

static void minutes_add(MinutesLeft *sum, double times, MinutesLeft more)
{
    sum->cpus += times * more.cpus;
    sum->memory += times * more.memory;
    sum->gpus += times * more.gpus;
    sum->nodes += times * more.nodes;
    sum->billing += times * more.billing;
}

static MinutesLeft user_minutes_left(const ShareWalk *walk, const Association *at)
{
    MinutesLeft left = {0};
    FOR_EACH(const Job, job, walk->running) {
        if (!g_str_equal(job->user, at->user) || !g_str_equal(job->spec.account, at->account))
            continue;
        Duration rest = MAX(job->shape.time_limit - job_elapsed(job, walk->now), 0);
        Resources total = job_total(job);
        minutes_add(&left, (double)rest / MINUTE,
                    (MinutesLeft){.cpus = (double)total.cpus,
                                  .memory = (double)total.memory,
                                  .gpus = (double)total.gpus,
                                  .nodes = (double)job->shape.nodes,
                                  .billing = job->billing});
    }
    return left;
}

static json_t *minutes_left_to_json(MinutesLeft left)
{
    return JSON_OF({"cpus", json_real(left.cpus)}, {"memory_bytes", json_real(left.memory)},
                   {"gpus", json_real(left.gpus)}, {"nodes", json_real(left.nodes)},
                   {"billing", json_real(left.billing)});
}

static json_t *association_to_json(const Association *at, int depth, bool is_fair_tree)
{
    bool has_shares = !association_uses_parent_share(at);
    bool has_level = is_fair_tree && at->parent && has_shares;
    return JSON_OF({"account", json_of_text(at->account)}, {"user", json_of_text(at->user)},
                   {"depth", json_integer(depth)},
                   {"shares", has_shares ? json_integer(at->shares) : json_null()},
                   {"share", json_real(at->share)}, {"level_share", json_real(at->level_share)},
                   {"usage_hours", json_real(at->usage * SECOND / HOUR)},
                   {"usage_fraction", json_real(at->site_usage)},
                   {"balance_hours", json_real(at->current_balance * SECOND / HOUR)},
                   {"effective_usage", json_real(at->effective_usage)},
                   {"level_fs", has_level ? json_of_number(at->level_fs) : json_null()},
                   {"factor", at->user || !is_fair_tree ? json_real(at->factor) : json_null()});
}

/* Adds a row for `at` and for each association below it, as far as the caller may see them. Returns
 * the minutes left of those rows. `depth` does not count the hidden accounts above `at`. */
static MinutesLeft add_rows(const ShareWalk *walk, const Association *at, int depth)
{
    bool is_shown = viewer_sees(walk->caller->viewer, PRIVATE_USAGE, at->user, at->account);
    json_t *row = is_shown ? association_to_json(at, depth, walk->is_fair_tree) : NULL;
    if (is_shown)
        json_array_append_new(walk->rows, row);
    if (g_strcmp0(at->user, walk->caller->name) == 0 && at->share > 0)
        g_array_append_vals(walk->own, at, 1);

    MinutesLeft left = at->user && is_shown ? user_minutes_left(walk, at) : (MinutesLeft){0};
    FOR_EACH(const Association, child, at->children)
        minutes_add(&left, 1, add_rows(walk, child, depth + (is_shown || depth == 0)));
    if (is_shown)
        JSON_SET(row, {"minutes_left", minutes_left_to_json(left)});
    return left;
}

/* Everyone's use fades alike, so a factor rises only as others go on working. This supposes that
 * they keep their recent use level, while the user's halves with each half-life. */
static json_t *recovery_to_json(Engine *engine, const Association *own, Instant now)
{
    enum { STEPS_IN_HALF_LIFE = 28, HALF_LIVES = 10 };
    Duration half_life = engine_policy(engine)->fairshare.half_life;
    Instant recovered = own->factor >= NEUTRAL_FACTOR ? now : 0;
    json_t *points = json_array();
    for (int step = 0; step <= STEPS_IN_HALF_LIFE * HALF_LIVES;
         step += step < 2 * STEPS_IN_HALF_LIFE ? 1 : 7) {
        double lives = (double)step / STEPS_IN_HALF_LIFE;
        Instant time = now + (Duration)(lives * (double)half_life);
        bool is_plotted = lives <= 2 && step % 4 == 0;
        if (recovered && !is_plotted)
            continue;
        double factor =
            sched_factor_if_faded(engine_sched(engine), own->account, own->user, exp2(-lives));
        if (!recovered && factor >= NEUTRAL_FACTOR)
            recovered = time;
        if (is_plotted)
            json_array_append_new(points, JSON_OF({"time", json_of_instant(time)},
                                                  {"factor", json_of_number(factor)}));
    }
    return JSON_OF({"account", json_of_text(own->account)}, {"time", json_of_instant(recovered)},
                   {"points", points});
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
    g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(Association));
    ShareWalk walk = {.caller = caller,
                      .running = running,
                      .now = clock_now(),
                      .is_fair_tree = policy->fairshare.algorithm == ALGORITHM_FAIR_TREE,
                      .rows = json_array(),
                      .own = own};
    add_rows(&walk, engine_shares(daemon->engine), 0);
    json_t *recovery = json_array();
    for (guint i = 0; i < own->len; i++)
        json_array_append_new(
            recovery,
            recovery_to_json(daemon->engine, &g_array_index(own, Association, i), walk.now));

    json_t *report = ctx->report;
    bool has_weights = policy->priority.order == ORDER_MULTIFACTOR;
    JSON_SET(report, {"algorithm", json_string(algorithm_name(policy->fairshare.algorithm))},
             {"half_life_seconds", json_of_duration(policy->fairshare.half_life)},
             {"billing", billing_to_json(&policy->billing)}, {"associations", walk.rows},
             {"weights", has_weights ? weights_to_json(policy) : json_null()},
             {"recovery", recovery});
    return true;
}
