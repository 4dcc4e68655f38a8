#include "daemon/tracker/share_samples.h"

#include "base/foreach.h"

static void sample_clear(void *item)
{
    ShareSample *sample = item;
    g_free(sample->account);
    g_free(sample->user);
}

static void add_children(GArray *samples, const Association *parent, bool is_fair_tree, Instant now)
{
    FOR_EACH(const Association, child, parent->children) {
        if (!parent->parent && child->user &&
            child->usage == 0) /* It is root, who seldom submits. */
            continue;
        ShareSample sample = {.time = now,
                              .account = g_strdup(child->account),
                              .user = g_strdup(child->user),
                              .share = child->share,
                              .usage_hours = child->usage * SECOND / HOUR,
                              .usage_fraction = child->site_usage,
                              .factor = child->user || !is_fair_tree ? child->factor : -1};
        g_array_append_val(samples, sample);
        add_children(samples, child, is_fair_tree, now);
    }
}

GArray *share_samples_take(Engine *engine, Instant now)
{
    GArray *samples = g_array_new(FALSE, FALSE, sizeof(ShareSample));
    g_array_set_clear_func(samples, sample_clear);
    bool is_fair_tree = engine_policy(engine)->fairshare.algorithm == ALGORITHM_FAIR_TREE;
    add_children(samples, engine_shares(engine), is_fair_tree, now);
    return samples;
}
