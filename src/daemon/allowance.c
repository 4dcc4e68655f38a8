/* Times here measure effort, so they are real ones even where a test moves the clock. */
#include "daemon/allowance.h"

#include "base/error.h"

/* Of one turn of the loop: enough for a hundred submissions to share a commit. */
#define SLICE (SECOND / 100)

#define LONGEST_REST SECOND

#define NAMELESS ((uid_t)-1)

enum {
    MOST_CONNECTIONS = 256,
    MOST_WAITS = 200,
    MOST_FROM_DASHBOARD = 64, /* a third of what fatia-web has for everyone */
    MOST_TRIALS = 2,          /* a round of forecasts has room for about as many */
    SMALL_REQUEST = 64 << 10, /* is always let in, so that scancel works in a flood of scripts */
    MOST_REQUEST_BYTES = 64 << 20,
    MOST_REPLY_BYTES = 64 << 20,
};

struct Allowances {
    GHashTable *by_uid; /* kept for good, or hanging up would cancel a rest */
    int connections, most_connections;
    uint64_t turn;
    Duration next_due;
};

struct Allowance {
    Allowances *all;
    int connections, from_dashboard, trials;
    size_t request_bytes, reply_bytes;
    uint64_t turn; /* in which it has had `spent` */
    Duration spent, began, rests_until;
};

Allowances *allowances_create(int most_connections)
{
    Allowances *all = g_new(Allowances, 1);
    *all = (Allowances){g_hash_table_new_full(NULL, NULL, NULL, g_free),
                        .most_connections = most_connections};
    return all;
}

void allowances_destroy(Allowances *all)
{
    g_hash_table_unref(all->by_uid);
    g_free(all);
}

void allowances_begin_turn(Allowances *all)
{
    all->turn++;
    all->next_due = NEVER;
}

Duration allowances_next_due(const Allowances *all)
{
    return all->next_due;
}

static Allowance *find_or_add(Allowances *all, uid_t uid)
{
    Allowance *allowance = g_hash_table_lookup(all->by_uid, GUINT_TO_POINTER(uid));
    if (!allowance) {
        allowance = g_memdup2(&(Allowance){all}, sizeof *allowance);
        g_hash_table_insert(all->by_uid, GUINT_TO_POINTER(uid), allowance);
    }
    return allowance;
}

static void count(const Portion *portion, int sign)
{
    Allowance *allowance = portion->allowance;
    allowance->all->connections += sign;
    allowance->connections += sign;
    allowance->from_dashboard += sign * portion->is_from_dashboard;
    allowance->trials += sign * portion->is_trial;
    allowance->request_bytes += sign * portion->request_bytes;
    allowance->reply_bytes += sign * portion->reply_bytes;
}

/* Where descriptors are few, a user gets half of what the others leave, so some always remain. */
static int most_connections_of(const Allowance *allowance)
{
    const Allowances *all = allowance->all;
    int left = all->most_connections - (all->connections - allowance->connections);
    return MIN(left / 2, MOST_CONNECTIONS);
}

bool portion_take(Portion *portion, Allowances *all, uid_t uid, bool has_name, GError **error)
{
    Allowance *allowance = find_or_add(all, has_name ? uid : NAMELESS);
    if (allowance->connections >= most_connections_of(allowance))
        return fail(error, ERROR_UNREACHABLE,
                    "too many connections (you may have %d); try again when some of your commands "
                    "have ended",
                    most_connections_of(allowance));
    portion->allowance = allowance;
    count(portion, 1);
    return true;
}

void portion_give_back(Portion *portion)
{
    count(portion, -1);
}

bool portion_pass_to(Portion *portion, uid_t uid, GError **error)
{
    Allowance *theirs = find_or_add(portion->allowance->all, uid);
    if (theirs->from_dashboard >= MOST_FROM_DASHBOARD)
        return fail(error, ERROR_TOO_SOON,
                    "%d of your requests are under way; try again when they are answered",
                    MOST_FROM_DASHBOARD);
    count(portion, -1);
    portion->allowance = theirs;
    portion->is_from_dashboard = true;
    count(portion, 1);
    return true;
}

bool portion_add_request(Portion *portion, size_t bytes, GError **error)
{
    if (bytes > SMALL_REQUEST && portion->allowance->request_bytes + bytes > MOST_REQUEST_BYTES)
        return fail(error, ERROR_UNREACHABLE,
                    "your requests under way would be over %d MiB; send fewer at once",
                    MOST_REQUEST_BYTES >> 20);
    portion->request_bytes += bytes;
    portion->allowance->request_bytes += bytes;
    return true;
}

void portion_add_reply(Portion *portion, size_t bytes)
{
    portion->reply_bytes += bytes;
    portion->allowance->reply_bytes += bytes;
    portion->allowance->trials -= portion->is_trial;
    portion->is_trial = false;
}

bool portion_may_wait(const Portion *portion)
{
    const Allowance *allowance = portion->allowance;
    return allowance->connections <= most_connections_of(allowance) * MOST_WAITS / MOST_CONNECTIONS;
}

bool portion_begin_trial(Portion *portion)
{
    if (!portion->is_trial && portion->allowance->trials < MOST_TRIALS) {
        portion->is_trial = true;
        portion->allowance->trials++;
    }
    return portion->is_trial;
}

/* Past its slice, a user waits for the next turn. If anybody else is connected, they also rest for
 * as long as they took, since a long request or reply needs many turns to pass. */
bool allowance_begin_work(Allowance *allowance)
{
    Duration now = allowance->began = g_get_monotonic_time();
    Allowances *all = allowance->all;
    if (allowance->reply_bytes >= MOST_REPLY_BYTES)
        return false;
    bool has_had_slice = allowance->turn == all->turn && allowance->spent >= SLICE;
    bool rests = now < allowance->rests_until && all->connections > allowance->connections;
    if (has_had_slice || rests)
        all->next_due = MIN(all->next_due, rests ? allowance->rests_until - now : 0);
    return !has_had_slice && !rests;
}

void allowance_end_work(Allowance *allowance)
{
    Duration now = g_get_monotonic_time();
    if (allowance->turn != allowance->all->turn)
        allowance->spent = 0;
    allowance->turn = allowance->all->turn;
    allowance->spent += now - allowance->began;
    if (allowance->spent >= SLICE)
        allowance->rests_until = now + MIN(allowance->spent, LONGEST_REST);
}
