#include "forecast/crowd.h"

/* In seconds: how long it takes for each to fade to a third. */
#define STARTS_FADE (6 * 3600.)
#define SUBMISSIONS_FADE 3600.
#define USAGE_FADE (7 * 86400.)
#define PEAK_FADE (60 * 86400.)

#define FOR_EACH_CROWD(crowd, member)                                                              \
    for (Crowd *const *crowd##_at = (member)->crowds, *crowd;                                      \
         crowd##_at < (member)->crowds + CROWD_COUNT && (crowd = *crowd##_at); crowd##_at++)

Crowd *crowd_create(void)
{
    Crowd *crowd = g_new(Crowd, 1);
    *crowd = (Crowd){.last_submit = -INFINITY,
                     .last_start = -INFINITY,
                     .last_wait = NAN,
                     .mean_wait = NAN,
                     .mean_length = NAN};
    return crowd;
}

static double fade(double amount, double since, double now, double pace)
{
    return amount * exp((since - now) / pace);
}

static void blend(double *mean, double latest, double weight)
{
    *mean = isnan(*mean) ? latest : *mean + weight * (latest - *mean);
}

static void count_waiting(Crowd *crowd, const Member *member, int sign)
{
    size_add(&crowd->queued, member->size, sign);
    crowd->queued_time += sign * member->limit;
    crowd->queued_work += sign * member->limit * member->size.cpus;
}

static void count_running(Crowd *crowd, const Member *member, int sign)
{
    size_add(&crowd->running, member->size, sign);
    crowd->running_count += sign;
    crowd->running_ends += sign * member->size.cpus * (member->start + member->limit);
}

static Size peak_at(const Crowd *crowd, double now)
{
    double left = fade(1, crowd->last_submit, now, PEAK_FADE);
    return (Size){MAX(left * crowd->peak.cpus, crowd->running.cpus),
                  MAX(left * crowd->peak.gpus, crowd->running.gpus)};
}

void crowds_submit(Member *member)
{
    for (CrowdKind kind = 0; kind < CROWD_COUNT; kind++) {
        Crowd *crowd = member->crowds[kind];
        member->links[kind].data = member;
        g_queue_push_tail_link(&crowd->waiting, &member->links[kind]);
        count_waiting(crowd, member, 1);
        crowd->peak = peak_at(crowd, member->submit);
        crowd->submissions =
            1 + fade(crowd->submissions, crowd->last_submit, member->submit, SUBMISSIONS_FADE);
        crowd->last_submit = member->submit;
    }
}

void crowds_leave_queue(Member *member)
{
    for (CrowdKind kind = 0; kind < CROWD_COUNT; kind++) {
        g_queue_unlink(&member->crowds[kind]->waiting, &member->links[kind]);
        count_waiting(member->crowds[kind], member, -1);
    }
}

void crowds_start(Member *member)
{
    double wait = log_of_wait(member->start - member->submit);
    FOR_EACH_CROWD(crowd, member)
    {
        count_running(crowd, member, 1);
        blend(&crowd->mean_wait, crowd->last_wait = wait, 0.15);
        blend(&crowd->mean_error, wait - member->simulated, 0.2);
        crowd->starts = 1 + fade(crowd->starts, crowd->last_start, member->start, STARTS_FADE);
        crowd->usage = crowd_usage(crowd, member->start);
        crowd->last_start = member->start;
    }
}

void crowds_end(Member *member, double now)
{
    FOR_EACH_CROWD(crowd, member)
    {
        count_running(crowd, member, -1);
        crowd->usage += member->size.cpus * (now - member->start);
        blend(&crowd->mean_length, now - member->start, 0.5);
    }
}

double crowd_usage(const Crowd *crowd, double now)
{
    return fade(crowd->usage, crowd->last_start, now, USAGE_FADE);
}

static double age_of(const GList *link, double now)
{
    return link ? now - ((const Member *)link->data)->submit : NAN;
}

void crowd_describe(const Crowd *crowd, const Member *member, Traits *traits)
{
    double now = member->submit;
    double running_work = MAX(crowd->running_ends - now * crowd->running.cpus, 0);
    double pace = (0.5 + fade(crowd->starts, crowd->last_start, now, STARTS_FADE)) / STARTS_FADE;
    double newest = age_of(crowd->waiting.tail, now);
    Size peak = peak_at(crowd, now);
    const double amounts[] = {
        crowd->waiting.length,
        crowd->queued.cpus,
        crowd->queued_time / 600,
        crowd->queued_work / 3600,
        age_of(crowd->waiting.head, now),
        newest,
        newest == now - crowd->last_submit, /* the one before it still waits */
        crowd->running_count,
        crowd->running.cpus,
        running_work / 3600,
        now - crowd->last_start,
        now - crowd->last_submit,
        crowd->waiting.length / pace,
        crowd->waiting.length * crowd->mean_length / MAX(crowd->running_count, 1),
        (crowd->queued_work + running_work) / MAX(peak.cpus, member->size.cpus),
        crowd_usage(crowd, now) / 3600,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(amounts); i++)
        traits_add_amount(traits, amounts[i]);
    traits_add_balance(traits, member->size.gpus
                                   ? peak.gpus - crowd->running.gpus - member->size.gpus
                                   : peak.cpus - crowd->running.cpus - member->size.cpus);
    traits_add_between(traits, crowd->last_wait, 0, 12);
    traits_add_between(traits, crowd->mean_wait, 0, 12);
    traits_add_between(traits, crowd->mean_error, -8, 8);
}
