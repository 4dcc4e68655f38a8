#include "daemon/auth/login_throttle.h"

#include "os/clock.h"

/* Past its free tries, a name or an address must wait a second, and twice as long after each
 * failure. The longest wait is short, since anyone can cause it for anyone's name. */
#define MAX_WAIT MINUTE
#define FORGET_AFTER (15 * MINUTE)

enum { FREE_FOR_NAME = 5, FREE_FOR_ADDRESS = 20 };

typedef struct {
    int count;
    Duration last; /* by clock_uptime */
} Tries;

struct LoginThrottle {
    GHashTable *by_name, *by_address;
};

static GHashTable *create_table(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

LoginThrottle *login_throttle_create(void)
{
    return g_memdup2(&(LoginThrottle){create_table(), create_table()}, sizeof(LoginThrottle));
}

void login_throttle_destroy(LoginThrottle *throttle)
{
    g_hash_table_unref(throttle->by_name);
    g_hash_table_unref(throttle->by_address);
    g_free(throttle);
}

static gboolean is_stale(void *key, void *tries, void *now)
{
    return *(Duration *)now - ((Tries *)tries)->last > FORGET_AFTER;
}

static Duration time_to_wait(GHashTable *table, const char *key, int free)
{
    Duration now = clock_uptime();
    g_hash_table_foreach_remove(table, is_stale, &now);
    const Tries *tries = g_hash_table_lookup(table, key);
    if (!tries || tries->count < free)
        return 0;
    Duration drain = MIN(SECOND << MIN(tries->count - free, 16), MAX_WAIT);
    return MAX(tries->last + drain - now, 0);
}

Duration login_throttle_wait(LoginThrottle *throttle, const char *name, const char *address)
{
    Duration of_name = time_to_wait(throttle->by_name, name, FREE_FOR_NAME);
    Duration of_address = time_to_wait(throttle->by_address, address, FREE_FOR_ADDRESS);
    return MAX(of_name, of_address);
}

static void count_try(GHashTable *table, const char *key)
{
    const Tries *before = g_hash_table_lookup(table, key);
    Tries tries = {before ? before->count + 1 : 1, clock_uptime()};
    g_hash_table_insert(table, g_strdup(key), g_memdup2(&tries, sizeof tries));
}

void login_throttle_add(LoginThrottle *throttle, const char *name, const char *address)
{
    count_try(throttle->by_name, name);
    count_try(throttle->by_address, address);
}

void login_throttle_note_success(LoginThrottle *throttle, const char *name, const char *address)
{
    g_hash_table_remove(throttle->by_name, name);
    Tries *of_address = g_hash_table_lookup(throttle->by_address, address);
    if (of_address)
        of_address->count--;
}
