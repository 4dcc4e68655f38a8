#include "forecast/group_stats.h"

#include "base/foreach.h"

/* A value decays to about a third in this many seconds. */
#define STARTS_FADE (6 * 3600.)
#define SUBMISSIONS_FADE 3600.
#define USAGE_FADE (7 * 86400.)
#define PEAK_FADE (60 * 86400.)

GroupStats *group_stats_create(void)
{
    return NEW(GroupStats, .last_submit = -INFINITY, .last_start = -INFINITY, .last_wait = NAN,
               .mean_wait = NAN, .mean_length = NAN);
}

static double fade(double amount, double since, double now, double pace)
{
    return amount * exp((since - now) / pace);
}

static void blend(double *mean, double latest, double weight)
{
    *mean = isnan(*mean) ? latest : *mean + weight * (latest - *mean);
}

static void count_waiting(GroupStats *group, const QueuedJob *queued, int sign)
{
    size_add(&group->queued, queued->size, sign);
    group->queued_time += sign * queued->limit;
    group->queued_work += sign * queued->limit * queued->size.cpus;
}

static void count_running(GroupStats *group, const QueuedJob *queued, int sign)
{
    size_add(&group->running, queued->size, sign);
    group->running_count += sign;
    group->running_ends += sign * queued->size.cpus * (queued->start + queued->limit);
}

static Size peak_at(const GroupStats *group, double now)
{
    double left = fade(1, group->last_submit, now, PEAK_FADE);
    return (Size){MAX(left * group->peak.cpus, group->running.cpus),
                  MAX(left * group->peak.gpus, group->running.gpus)};
}

void group_stats_submit(QueuedJob *queued)
{
    for (GroupKind kind = 0; kind < GROUP_COUNT; kind++) {
        GroupStats *group = queued->groups[kind];
        queued->links[kind].data = queued;
        g_queue_push_tail_link(&group->waiting, &queued->links[kind]);
        count_waiting(group, queued, 1);
        group->peak = peak_at(group, queued->submit);
        group->submissions =
            1 + fade(group->submissions, group->last_submit, queued->submit, SUBMISSIONS_FADE);
        group->last_submit = queued->submit;
    }
}

void group_stats_leave_queue(QueuedJob *queued)
{
    for (GroupKind kind = 0; kind < GROUP_COUNT; kind++) {
        g_queue_unlink(&queued->groups[kind]->waiting, &queued->links[kind]);
        count_waiting(queued->groups[kind], queued, -1);
    }
}

void group_stats_start(QueuedJob *queued)
{
    double wait = log_of_wait(queued->start - queued->submit);
    for (GroupKind kind = 0; kind < GROUP_COUNT; kind++) {
        GroupStats *group = queued->groups[kind];
        count_running(group, queued, 1);
        blend(&group->mean_wait, group->last_wait = wait, 0.15);
        blend(&group->mean_error, wait - queued->simulated, 0.2);
        group->starts = 1 + fade(group->starts, group->last_start, queued->start, STARTS_FADE);
        group->usage = group_stats_usage(group, queued->start);
        group->last_start = queued->start;
    }
}

void group_stats_end(QueuedJob *queued, double now)
{
    for (GroupKind kind = 0; kind < GROUP_COUNT; kind++) {
        GroupStats *group = queued->groups[kind];
        count_running(group, queued, -1);
        group->usage += queued->size.cpus * (now - queued->start);
        blend(&group->mean_length, now - queued->start, 0.5);
    }
}

double group_stats_usage(const GroupStats *group, double now)
{
    return fade(group->usage, group->last_start, now, USAGE_FADE);
}

static double age_of(const GList *link, double now)
{
    return link ? now - ((const QueuedJob *)link->data)->submit : NAN;
}

void group_stats_describe(const GroupStats *group, const QueuedJob *queued, Features *features)
{
    double now = queued->submit;
    double running_work = MAX(group->running_ends - now * group->running.cpus, 0);
    double pace = (0.5 + fade(group->starts, group->last_start, now, STARTS_FADE)) / STARTS_FADE;
    double newest = age_of(group->waiting.tail, now);
    Size peak = peak_at(group, now);
    const double amounts[] = {
        group->waiting.length,
        group->queued.cpus,
        group->queued_time / 600,
        group->queued_work / 3600,
        age_of(group->waiting.head, now),
        newest,
        newest == now - group->last_submit, /* the one before it still waits */
        group->running_count,
        group->running.cpus,
        running_work / 3600,
        now - group->last_start,
        now - group->last_submit,
        group->waiting.length / pace,
        group->waiting.length * group->mean_length / MAX(group->running_count, 1),
        (group->queued_work + running_work) / MAX(peak.cpus, queued->size.cpus),
        group_stats_usage(group, now) / 3600,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(amounts); i++)
        features_add_amount(features, amounts[i]);
    features_add_balance(features, queued->size.gpus
                                       ? peak.gpus - group->running.gpus - queued->size.gpus
                                       : peak.cpus - group->running.cpus - queued->size.cpus);
    features_add_between(features, group->last_wait, 0, 12);
    features_add_between(features, group->mean_wait, 0, 12);
    features_add_between(features, group->mean_error, -8, 8);
}
