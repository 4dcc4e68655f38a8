/* The times in this file measure work, so they are real even when a test moves the clock. */
#include "daemon/client_limits.h"

#include "base/error.h"

/* A user's part of one turn of the loop. It lets a hundred submissions share a commit. */
#define SLICE (SECOND / 100)

#define MAX_DELAY SECOND

#define NAMELESS ((uid_t)-1)

enum {
    MAX_CONNECTIONS = 256,
    MAX_WAITS = 200,
    MAX_FROM_DASHBOARD = 64,  /* a third of what fatia-web has for everyone */
    MAX_DRY_RUNS = 2,         /* about as many as one batch of forecasts holds */
    SMALL_REQUEST = 64 << 10, /* It is always accepted, so that scancel works in a flood. */
    MAX_USER_REQUEST_BYTES = 64 << 20,
    MAX_USER_REPLY_BYTES = 64 << 20,
};

struct UserLimits {
    ClientLimits *all;
    int connections, from_dashboard, dry_runs;
    size_t request_bytes, reply_bytes;
    uint64_t turn; /* the one that `spent` is for */
    Duration spent, began, delayed_until;
};

static UserLimits *find_or_add(ClientLimits *all, uid_t uid)
{
    UserLimits *user = g_hash_table_lookup(all->by_uid, GUINT_TO_POINTER(uid));
    if (!user) {
        user = g_memdup2(&(UserLimits){all}, sizeof *user);
        g_hash_table_insert(all->by_uid, GUINT_TO_POINTER(uid), user);
    }
    return user;
}

static void count(const ConnectionUse *use, int sign)
{
    UserLimits *user = use->user;
    user->all->connections += sign;
    user->connections += sign;
    user->from_dashboard += sign * use->is_from_dashboard;
    user->dry_runs += sign * use->is_dry_run;
    user->request_bytes += sign * use->request_bytes;
    user->reply_bytes += sign * use->reply_bytes;
}

/* Where descriptors are few, a user gets half of what the others leave, so some always remain. */
static int max_connections_of(const UserLimits *user)
{
    const ClientLimits *all = user->all;
    int left = all->max_connections - (all->connections - user->connections);
    return MIN(left / 2, MAX_CONNECTIONS);
}

bool connection_use_begin(ConnectionUse *use, ClientLimits *all, uid_t uid, bool has_name,
                          GError **error)
{
    UserLimits *user = find_or_add(all, has_name ? uid : NAMELESS);
    if (user->connections >= max_connections_of(user))
        return fail(error, ERROR_UNREACHABLE,
                    "too many connections (you may have %d); try again when some of your commands "
                    "have ended",
                    max_connections_of(user));
    use->user = user;
    count(use, 1);
    return true;
}

void connection_use_end(ConnectionUse *use)
{
    count(use, -1);
}

bool connection_use_pass_to(ConnectionUse *use, uid_t uid, GError **error)
{
    UserLimits *theirs = find_or_add(use->user->all, uid);
    if (theirs->from_dashboard >= MAX_FROM_DASHBOARD)
        return fail(error, ERROR_TOO_SOON,
                    "%d of your requests are under way; try again when they are answered",
                    MAX_FROM_DASHBOARD);
    count(use, -1);
    use->user = theirs;
    use->is_from_dashboard = true;
    count(use, 1);
    return true;
}

bool connection_use_add_request(ConnectionUse *use, size_t bytes, GError **error)
{
    if (bytes > SMALL_REQUEST && use->user->request_bytes + bytes > MAX_USER_REQUEST_BYTES)
        return fail(error, ERROR_UNREACHABLE,
                    "your requests under way would be over %d MiB; send fewer at once",
                    MAX_USER_REQUEST_BYTES >> 20);
    use->request_bytes += bytes;
    use->user->request_bytes += bytes;
    return true;
}

void connection_use_add_reply(ConnectionUse *use, size_t bytes)
{
    use->reply_bytes += bytes;
    use->user->reply_bytes += bytes;
    use->user->dry_runs -= use->is_dry_run;
    use->is_dry_run = false;
}

bool connection_use_may_wait(const ConnectionUse *use)
{
    const UserLimits *user = use->user;
    return user->connections <= max_connections_of(user) * MAX_WAITS / MAX_CONNECTIONS;
}

bool connection_use_begin_dry_run(ConnectionUse *use)
{
    if (!use->is_dry_run && use->user->dry_runs < MAX_DRY_RUNS) {
        use->is_dry_run = true;
        use->user->dry_runs++;
    }
    return use->is_dry_run;
}

/* After their slice, a user waits for the next turn. If anybody else is connected, they also wait
 * for as long as they took, since a long request or reply needs many turns to pass. */
bool user_limits_begin_work(UserLimits *user, Duration *delay)
{
    Duration now = user->began = g_get_monotonic_time();
    if (user->reply_bytes >= MAX_USER_REPLY_BYTES)
        return false;
    bool has_had_slice = user->turn == user->all->turn && user->spent >= SLICE;
    bool is_delayed = now < user->delayed_until && user->all->connections > user->connections;
    *delay = is_delayed ? user->delayed_until - now : 0;
    return !has_had_slice && !is_delayed;
}

void user_limits_end_work(UserLimits *user)
{
    Duration now = g_get_monotonic_time();
    if (user->turn != user->all->turn)
        user->spent = 0;
    user->turn = user->all->turn;
    user->spent += now - user->began;
    if (user->spent >= SLICE)
        user->delayed_until = now + MIN(user->spent, MAX_DELAY);
}
