/* share.c - the share tree as JSON: a flat list, each account followed by what is below it. */
#include "daemon/handlers/handler.h"

/* The factor of someone who has used exactly their share. */
#define NEUTRAL_FACTOR 0.5

typedef struct {
    const Context *ctx;
    GPtrArray *running;
    json_t *rows;
    GArray *own; /* copies of the caller's Associations, since a projection changes the tree */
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
        Duration time_left = MAX(job->shape.time_limit - job_elapsed(job, walk->ctx->now), 0);
        Resources total = job_total(job);
        minutes_add(&left, (double)time_left / MINUTE,
                    (MinutesLeft){.cpus = (double)total.cpus,
                                  .memory = (double)total.memory,
                                  .gpus = (double)total.gpus,
                                  .nodes = (double)job->shape.nodes,
                                  .billing = job->billing});
    }
    return left;
}

static json_t *association_to_json(const Association *at, int depth, const Policy *policy)
{
    bool is_fair_tree = policy->fairshare.algorithm == ALGORITHM_FAIR_TREE;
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
    bool is_shown = viewer_sees(walk->ctx->viewer, PRIVATE_USAGE, at->user, at->account);
    json_t *row = is_shown ? association_to_json(at, depth, walk->ctx->live_policy) : NULL;
    if (is_shown)
        json_array_append_new(walk->rows, row);
    if (g_strcmp0(at->user, walk->ctx->caller_name) == 0 && at->share > 0)
        g_array_append_vals(walk->own, at, 1);

    MinutesLeft left = at->user && is_shown ? user_minutes_left(walk, at) : (MinutesLeft){0};
    FOR_EACH(const Association, child, at->children)
        minutes_add(&left, 1, add_rows(walk, child, depth + (is_shown || depth == 0)));
    if (is_shown)
        JSON_SET(row,
                 {"minutes_left",
                  JSON_OF({"cpus", json_real(left.cpus)}, {"memory_bytes", json_real(left.memory)},
                          {"gpus", json_real(left.gpus)}, {"nodes", json_real(left.nodes)},
                          {"billing", json_real(left.billing)})});
    return left;
}

/* Projects the user's factor if they run nothing more. Everyone's use decays alike, so a factor
 * rises only while others work. This assumes that the use of the others stays level. */
static json_t *recovery_to_json(const Context *ctx, const Association *own)
{
    enum { STEPS_IN_HALF_LIFE = 28, HALF_LIVES = 10 };
    Sched *sched = engine_sched(ctx->engine);
    Duration half_life = ctx->live_policy->fairshare.half_life;
    Instant recovered = own->factor >= NEUTRAL_FACTOR ? ctx->now : 0;
    json_t *points = json_array();
    for (int step = 0; step <= STEPS_IN_HALF_LIFE * HALF_LIVES;
         step += step < 2 * STEPS_IN_HALF_LIFE ? 1 : 7) {
        double lives = (double)step / STEPS_IN_HALF_LIFE;
        Instant time = ctx->now + (Duration)(lives * (double)half_life);
        bool is_plotted = lives <= 2 && step % 4 == 0;
        if (recovered && !is_plotted)
            continue;
        double factor = sched_factor_if_faded(sched, own->account, own->user, exp2(-lives));
        if (!recovered && factor >= NEUTRAL_FACTOR)
            recovered = time;
        if (is_plotted)
            json_array_append_new(points, JSON_OF({"time", json_of_instant(time)},
                                                  {"factor", json_of_number(factor)}));
    }
    return JSON_OF({"account", json_of_text(own->account)}, {"time", json_of_instant(recovered)},
                   {"points", points});
}

bool handle_share(Context *ctx, GError **error)
{
    const Policy *policy = ctx->live_policy;
    g_autoptr(GPtrArray) running = engine_active_jobs(ctx->engine, RUNNING_STATES);
    g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(Association));
    ShareWalk walk = {ctx, running, json_array(), own};
    add_rows(&walk, engine_shares(ctx->engine), 0);
    json_t *recovery = json_array();
    FOR_EACH_ELEMENT(const Association, at, own)
        json_array_append_new(recovery, recovery_to_json(ctx, at));

    bool has_weights = policy->priority.order == ORDER_MULTIFACTOR;
    JSON_SET(ctx->report, {"algorithm", json_string(algorithm_name(policy->fairshare.algorithm))},
             {"half_life_seconds", json_of_duration(policy->fairshare.half_life)},
             {"billing", billing_to_json(&policy->billing)}, {"associations", walk.rows},
             {"weights", has_weights ? weights_to_json(policy) : json_null()},
             {"recovery", recovery});
    return true;
}
