#include "daemon/tracker/share_samples.h"

#include "base/foreach.h"

static void add_below(GArray *marks, const Association *at, bool is_fair_tree, Instant now)
{
    FOR_EACH(const Association, child, at->children) {
        if (!at->parent && child->user && child->usage == 0) /* root, who seldom submits */
            continue;
        ShareSample mark = {now,
                            child->account,
                            child->user,
                            child->share,
                            child->usage * SECOND / HOUR,
                            child->site_usage,
                            child->user || !is_fair_tree ? child->factor : -1};
        g_array_append_val(marks, mark);
        add_below(marks, child, is_fair_tree, now);
    }
}

GArray *share_samples_take(Engine *engine, Instant now)
{
    GArray *marks = g_array_new(FALSE, FALSE, sizeof(ShareSample));
    add_below(marks, engine_shares(engine),
              engine_policy(engine)->fairshare.algorithm == ALGORITHM_FAIR_TREE, now);
    return marks;
}
