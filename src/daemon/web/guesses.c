#include "daemon/web/guesses.h"

#include "base/clock.h"

/* Past its free tries, a name or an address must wait a second, and twice as long after each
 * failure. The longest wait is short, since anyone can cause it for anyone's name. */
#define LONGEST_WAIT MINUTE
#define FORGET_AFTER (15 * MINUTE)

enum { FREE_FOR_NAME = 5, FREE_FOR_ADDRESS = 20 };

typedef struct {
    int count;
    Duration last; /* by clock_uptime */
} Tries;

struct Guesses {
    GHashTable *by_name, *by_address;
};

static GHashTable *create_table(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

Guesses *guesses_create(void)
{
    return g_memdup2(&(Guesses){create_table(), create_table()}, sizeof(Guesses));
}

void guesses_destroy(Guesses *guesses)
{
    g_hash_table_unref(guesses->by_name);
    g_hash_table_unref(guesses->by_address);
    g_free(guesses);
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
    Duration pause = MIN(SECOND << MIN(tries->count - free, 16), LONGEST_WAIT);
    return MAX(tries->last + pause - now, 0);
}

Duration guesses_wait(Guesses *guesses, const char *name, const char *address)
{
    Duration of_name = time_to_wait(guesses->by_name, name, FREE_FOR_NAME);
    Duration of_address = time_to_wait(guesses->by_address, address, FREE_FOR_ADDRESS);
    return MAX(of_name, of_address);
}

static void count_try(GHashTable *table, const char *key)
{
    const Tries *before = g_hash_table_lookup(table, key);
    Tries tries = {before ? before->count + 1 : 1, clock_uptime()};
    g_hash_table_insert(table, g_strdup(key), g_memdup2(&tries, sizeof tries));
}

void guesses_add(Guesses *guesses, const char *name, const char *address)
{
    count_try(guesses->by_name, name);
    count_try(guesses->by_address, address);
}

void guesses_forgive(Guesses *guesses, const char *name, const char *address)
{
    g_hash_table_remove(guesses->by_name, name);
    Tries *of_address = g_hash_table_lookup(guesses->by_address, address);
    if (of_address)
        of_address->count--;
}
