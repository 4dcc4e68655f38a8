/* Times here measure effort, so they are real ones even where a test moves the clock. */
#include "daemon/client_limits.h"

#include "base/error.h"

/* Of one turn of the loop: enough for a hundred submissions to share a commit. */
#define SLICE (SECOND / 100)

#define MAX_DELAY SECOND

#define NAMELESS ((uid_t)-1)

enum {
    MAX_CONNECTIONS = 256,
    MAX_WAITS = 200,
    MAX_FROM_DASHBOARD = 64,  /* a third of what fatia-web has for everyone */
    MAX_DRY_RUNS = 2,         /* a round of forecasts has room for about as many */
    SMALL_REQUEST = 64 << 10, /* is always let in, so that scancel works in a flood of scripts */
    MAX_USER_REQUEST_BYTES = 64 << 20,
    MAX_USER_REPLY_BYTES = 64 << 20,
};

struct ClientLimits {
    GHashTable *by_uid; /* kept for good, or hanging up would cancel a rest */
    int connections, most_connections;
    uint64_t turn;
    Duration next_due;
};

struct UserLimits {
    ClientLimits *all;
    int connections, from_dashboard, trials;
    size_t request_bytes, reply_bytes;
    uint64_t turn; /* in which it has had `spent` */
    Duration spent, began, rests_until;
};

ClientLimits *client_limits_create(int most_connections)
{
    ClientLimits *all = g_new(ClientLimits, 1);
    *all = (ClientLimits){g_hash_table_new_full(NULL, NULL, NULL, g_free),
                          .most_connections = most_connections};
    return all;
}

void client_limits_destroy(ClientLimits *all)
{
    g_hash_table_unref(all->by_uid);
    g_free(all);
}

void client_limits_begin_turn(ClientLimits *all)
{
    all->turn++;
    all->next_due = NEVER;
}

Duration client_limits_next_due(const ClientLimits *all)
{
    return all->next_due;
}

static UserLimits *find_or_add(ClientLimits *all, uid_t uid)
{
    UserLimits *user_limits = g_hash_table_lookup(all->by_uid, GUINT_TO_POINTER(uid));
    if (!user_limits) {
        user_limits = g_memdup2(&(UserLimits){all}, sizeof *user_limits);
        g_hash_table_insert(all->by_uid, GUINT_TO_POINTER(uid), user_limits);
    }
    return user_limits;
}

static void count(const ConnectionUse *use, int sign)
{
    UserLimits *user_limits = use->user_limits;
    user_limits->all->connections += sign;
    user_limits->connections += sign;
    user_limits->from_dashboard += sign * use->is_from_dashboard;
    user_limits->trials += sign * use->is_dry_run;
    user_limits->request_bytes += sign * use->request_bytes;
    user_limits->reply_bytes += sign * use->reply_bytes;
}

/* Where descriptors are few, a user gets half of what the others leave, so some always remain. */
static int most_connections_of(const UserLimits *user_limits)
{
    const ClientLimits *all = user_limits->all;
    int left = all->most_connections - (all->connections - user_limits->connections);
    return MIN(left / 2, MAX_CONNECTIONS);
}

bool connection_use_begin(ConnectionUse *use, ClientLimits *all, uid_t uid, bool has_name,
                          GError **error)
{
    UserLimits *user_limits = find_or_add(all, has_name ? uid : NAMELESS);
    if (user_limits->connections >= most_connections_of(user_limits))
        return fail(error, ERROR_UNREACHABLE,
                    "too many connections (you may have %d); try again when some of your commands "
                    "have ended",
                    most_connections_of(user_limits));
    use->user_limits = user_limits;
    count(use, 1);
    return true;
}

void connection_use_end(ConnectionUse *use)
{
    count(use, -1);
}

bool connection_use_pass_to(ConnectionUse *use, uid_t uid, GError **error)
{
    UserLimits *theirs = find_or_add(use->user_limits->all, uid);
    if (theirs->from_dashboard >= MAX_FROM_DASHBOARD)
        return fail(error, ERROR_TOO_SOON,
                    "%d of your requests are under way; try again when they are answered",
                    MAX_FROM_DASHBOARD);
    count(use, -1);
    use->user_limits = theirs;
    use->is_from_dashboard = true;
    count(use, 1);
    return true;
}

bool connection_use_add_request(ConnectionUse *use, size_t bytes, GError **error)
{
    if (bytes > SMALL_REQUEST && use->user_limits->request_bytes + bytes > MAX_USER_REQUEST_BYTES)
        return fail(error, ERROR_UNREACHABLE,
                    "your requests under way would be over %d MiB; send fewer at once",
                    MAX_USER_REQUEST_BYTES >> 20);
    use->request_bytes += bytes;
    use->user_limits->request_bytes += bytes;
    return true;
}

void connection_use_add_reply(ConnectionUse *use, size_t bytes)
{
    use->reply_bytes += bytes;
    use->user_limits->reply_bytes += bytes;
    use->user_limits->trials -= use->is_dry_run;
    use->is_dry_run = false;
}

bool connection_use_may_wait(const ConnectionUse *use)
{
    const UserLimits *user_limits = use->user_limits;
    return user_limits->connections <=
           most_connections_of(user_limits) * MAX_WAITS / MAX_CONNECTIONS;
}

bool connection_use_begin_dry_run(ConnectionUse *use)
{
    if (!use->is_dry_run && use->user_limits->trials < MAX_DRY_RUNS) {
        use->is_dry_run = true;
        use->user_limits->trials++;
    }
    return use->is_dry_run;
}

/* Past its slice, a user waits for the next turn. If anybody else is connected, they also rest for
 * as long as they took, since a long request or reply needs many turns to pass. */
bool user_limits_begin_work(UserLimits *user_limits)
{
    Duration now = user_limits->began = g_get_monotonic_time();
    ClientLimits *all = user_limits->all;
    if (user_limits->reply_bytes >= MAX_USER_REPLY_BYTES)
        return false;
    bool has_had_slice = user_limits->turn == all->turn && user_limits->spent >= SLICE;
    bool rests = now < user_limits->rests_until && all->connections > user_limits->connections;
    if (has_had_slice || rests)
        all->next_due = MIN(all->next_due, rests ? user_limits->rests_until - now : 0);
    return !has_had_slice && !rests;
}

void user_limits_end_work(UserLimits *user_limits)
{
    Duration now = g_get_monotonic_time();
    if (user_limits->turn != user_limits->all->turn)
        user_limits->spent = 0;
    user_limits->turn = user_limits->all->turn;
    user_limits->spent += now - user_limits->began;
    if (user_limits->spent >= SLICE)
        user_limits->rests_until = now + MIN(user_limits->spent, MAX_DELAY);
}
