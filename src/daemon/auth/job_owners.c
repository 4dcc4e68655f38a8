#include "daemon/auth/job_owners.h"

#include "daemon/auth/directory.h"
#include "engine/local/eligibility.h"
#include "os/clock.h"

#define CHECK_INTERVAL (30 * SECOND)

/* The answers of a round take effect together, so that after an outage the jobs start in the
 * queue's order and not in that of the answers. Slow answers are waited for until none has come for
 * this long, in real time. */
#define ANSWER_WAIT (SECOND / 2)

void owner_checks_clear(OwnerChecks *owners)
{
    g_clear_pointer(&owners->awaited, g_hash_table_unref);
}

/* Returns this round's answer about an owner. If there is none, it asks and returns NULL. */
static const UserCheck *check_owner(const OwnerChecks *owners, const char *user, uid_t uid)
{
    return directory_check(owners->daemon->directory, CHECK_OWNER, user, uid, owners->round_began);
}

/* Returns the state of a job's owner. An outage changes no state, so a job keeps its promise. */
static UserState owner_state_of(void *context, const Job *job)
{
    OwnerChecks *owners = context;
    const UserCheck *check = check_owner(owners, job->user, job->uid);
    if (!check && !g_hash_table_contains(owners->awaited, GUINT_TO_POINTER(job->uid)))
        g_hash_table_insert(owners->awaited, GUINT_TO_POINTER(job->uid), g_strdup(job->user));
    if (check && !user_check_suggests_outage(check))
        return check->state;
    return job->owner_state;
}

static gboolean has_answer(void *uid, void *user, void *owners)
{
    return check_owner(owners, user, GPOINTER_TO_UINT(uid)) != NULL;
}

static void collect_answers(OwnerChecks *owners)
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
    local_review_owners(owners->daemon->local, owner_state_of, owners);
}

void owner_checks_turn(OwnerChecks *owners)
{
    if (!owners->daemon->local)
        return;
    if (!owners->awaited)
        owners->awaited = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    collect_answers(owners);
    Duration now = clock_uptime();
    if (owners->has_new_answers ||
        (owners->round_began && now - owners->round_began < CHECK_INTERVAL))
        return;
    owners->round_began = now;
    local_review_owners(owners->daemon->local, owner_state_of, owners);
}
