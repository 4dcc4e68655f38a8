#include "daemon/auth/job_owners.h"

#include "daemon/auth/directory.h"
#include "engine/local/eligibility.h"
#include "os/clock.h"

#define CHECK_INTERVAL (30 * SECOND)

/* The answers of a round take effect together, so that after an outage the jobs start in the
 * queue's order and not in that of the answers. Slow answers are waited for until none has come for
 * this long, in real time. */
#define ANSWER_WAIT (SECOND / 2)

typedef struct {
    char *user;
    uid_t uid;
} Owner;

struct Owners {
    Daemon *daemon;
    Duration round_began; /* by clock_uptime */
    GHashTable *awaited;  /* the Owners who have no answer in this round, by uid */
    Duration answered_at; /* when the last answer came, in real time */
    bool has_new_answers; /* that have not taken effect */
};

static void owner_destroy(void *owner)
{
    g_free(((Owner *)owner)->user);
    g_free(owner);
}

Owners *owners_create(Daemon *daemon)
{
    Owners owners = {daemon, .awaited = g_hash_table_new_full(NULL, NULL, NULL, owner_destroy)};
    return g_memdup2(&owners, sizeof owners);
}

void owners_destroy(Owners *owners)
{
    g_hash_table_unref(owners->awaited);
    g_free(owners);
}

/* Asks about an owner who has no answer in this round. */
static const UserCheck *check_owner(const Owners *owners, const char *user, uid_t uid)
{
    return directory_check(owners->daemon->directory, CHECK_OWNER, user, uid, owners->round_began);
}

/* In an outage a job stays as it is, and so one whose turn has not come keeps its promise. */
static UserState judge(void *context, const Job *job)
{
    Owners *owners = context;
    const UserCheck *check = check_owner(owners, job->user, job->uid);
    if (!check && !g_hash_table_contains(owners->awaited, GUINT_TO_POINTER(job->uid)))
        g_hash_table_insert(owners->awaited, GUINT_TO_POINTER(job->uid),
                            g_memdup2(&(Owner){g_strdup(job->user), job->uid}, sizeof(Owner)));
    if (check && !user_check_suggests_outage(check))
        return check->state;
    return job->owner_state;
}

static gboolean has_answer(void *uid, void *item, void *owners)
{
    const Owner *owner = item;
    return check_owner(owners, owner->user, owner->uid) != NULL;
}

static void collect_answers(Owners *owners)
{
    Duration now = g_get_monotonic_time();
    if (g_hash_table_foreach_remove(owners->awaited, has_answer, owners) > 0) {
        owners->has_new_answers = true;
        owners->answered_at = now;
    }
    if (!owners->has_new_answers ||
        (g_hash_table_size(owners->awaited) > 0 && now - owners->answered_at < ANSWER_WAIT))
        return;
    owners->has_new_answers = false;
    local_review_owners(engine_local(owners->daemon->engine), judge, owners);
}

void owners_turn(Owners *owners)
{
    Engine *engine = owners->daemon->engine;
    if (!engine_local(engine))
        return;
    collect_answers(owners);
    Duration now = clock_uptime();
    if (owners->has_new_answers ||
        (owners->round_began && now - owners->round_began < CHECK_INTERVAL))
        return;
    owners->round_began = now;
    local_review_owners(engine_local(engine), judge, owners);
}
