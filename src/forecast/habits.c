#include "forecast/habits.h"

#include "forecast/dice.h"
#include "model/forecast.h"

#include <math.h>

enum { REMEMBERED = 64 };

/* How much a past run counts, beside one of the same kind. */
#define SAME_SIZE 0.5
#define SAME_LIMIT 0.3
#define SAME_USER 0.1
#define OTHER_USER 0.01 /* times the above */
#define FALSE_START 0.1 /* likewise: it failed or was cancelled within a minute */
#define FADING 0.97     /* with each later run */

/* How much it counts that the job may be like none of them: always, and more for a user's first. */
#define SURPRISE 0.005
#define SURPRISE_AFTER_ONE 0.5

/* Jobs that are submitted together tend to run alike, so this often they share a roll. */
#define KINSHIP 0.5

typedef struct {
    guint name, size;
    Duration limit, length;
    bool is_false_start;
} PastRun;

typedef struct {
    PastRun runs[REMEMBERED];
    size_t count;
} Ring;

struct Habits {
    GHashTable *users; /* Rings, by name */
    Ring site;
};

Habits *habits_create(void)
{
    Habits *habits = g_new0(Habits, 1);
    habits->users = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return habits;
}

void habits_destroy(Habits *habits)
{
    g_hash_table_unref(habits->users);
    g_free(habits);
}

static PastRun run_of(const Job *job)
{
    Resources total = job_total(job);
    Duration length = job->end_time - job->start_time;
    return (PastRun){g_str_hash(job->name ? job->name : ""),
                     (guint)(total.cpus * 1009 + total.gpus), job->shape.time_limit, length,
                     length < MINUTE && job->state != JOB_COMPLETED};
}

void habits_note(Habits *habits, const Job *job)
{
    Ring *own = g_hash_table_lookup(habits->users, job->user);
    if (!own)
        g_hash_table_insert(habits->users, g_strdup(job->user), own = g_new0(Ring, 1));
    own->runs[own->count++ % REMEMBERED] = run_of(job);
    habits->site.runs[habits->site.count++ % REMEMBERED] = run_of(job);
}

/* The lengths that a job may have, each with the weight of all up to it. */
typedef struct {
    Duration lengths[2 * REMEMBERED];
    double up_to[2 * REMEMBERED], total;
    int count;
} Urn;

static double likeness(const PastRun *past, const PastRun *job)
{
    if (past->limit != job->limit)
        return SAME_USER;
    if (past->size != job->size)
        return SAME_LIMIT;
    return past->name == job->name ? 1 : SAME_SIZE;
}

/* Under another limit, it is the part of the limit that carries over. */
static Duration length_like(const PastRun *past, const PastRun *job)
{
    if (past->limit <= 0 || past->limit == UNLIMITED || job->limit == UNLIMITED)
        return MIN(past->length, job->limit);
    double part = MIN((double)past->length / (double)past->limit, 1);
    return (Duration)(part * (double)job->limit);
}

static void fill(Urn *urn, const Ring *ring, const PastRun *job, Duration elapsed, double weight)
{
    for (size_t back = 1; ring && back <= MIN(ring->count, REMEMBERED); back++) {
        const PastRun *past = &ring->runs[(ring->count - back) % REMEMBERED];
        urn->lengths[urn->count] = length_like(past, job);
        if (urn->lengths[urn->count] >= elapsed)
            urn->up_to[urn->count++] = urn->total +=
                weight * likeness(past, job) * (past->is_false_start ? FALSE_START : 1);
        weight *= FADING;
    }
}

/* Where nothing is known: one job in five runs to its limit, and half use under 40% of what is
 * left. One without a limit goes on for anything up to four times as long again, or half a day. */
static Duration guess_length(Duration limit, Duration elapsed, double roll)
{
    Duration left = limit == UNLIMITED ? MAX(4 * elapsed, DAY / 2) : limit - elapsed;
    return elapsed + (Duration)((double)left * MIN(pow(1.25 * roll, 2), 1));
}

Duration habits_draw(const Habits *habits, const Job *job, Duration elapsed, int draw)
{
    PastRun run = run_of(job);
    Dice own = dice_seed(GPOINTER_TO_SIZE(subject_key(subject_of(job))), draw);
    Dice shared = dice_seed(g_str_hash(job->user) + run.size + run.limit, draw);
    double roll = dice_roll(dice_roll(&shared) < KINSHIP ? &shared : &own);

    Urn urn;
    urn.count = 0;
    urn.total = 0;
    const Ring *past = g_hash_table_lookup(habits->users, job->user);
    fill(&urn, past, &run, elapsed, 1);
    fill(&urn, &habits->site, &run, elapsed, OTHER_USER);
    double surprise = SURPRISE + (past ? SURPRISE_AFTER_ONE / (double)past->count : 0);
    roll *= urn.total + surprise;
    for (int i = 0; i < urn.count; i++)
        if (roll < urn.up_to[i])
            return urn.lengths[i];
    return guess_length(run.limit, elapsed, (roll - urn.total) / surprise);
}

double habits_usual_part(const Habits *habits)
{
    size_t count = MIN(habits->site.count, REMEMBERED);
    double sum = USUAL_PART_OF_LIMIT;
    for (const PastRun *run = habits->site.runs; run < habits->site.runs + count; run++)
        sum += MIN((double)run->length / (double)MAX(run->limit, SECOND), 1);
    return sum / (double)(count + 1);
}
