#include "web/cache.h"

#include "os/clock.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

enum {
    MAX_ENTRIES = 256,
    MAX_ENTRY_BYTES = 4 << 20,
    MAX_BYTES = 32 << 20,
    /* The daemon cannot see who waits here, so one user could fill every connection with waits; and
     * the maker may be a user whom the daemon is keeping waiting. */
    MAX_WAITING = 64,
    SECONDS_TO_WAIT = 2,
};

typedef struct {
    pthread_mutex_t making;
    GBytes *bytes;
    Duration made;
} CacheEntry;

static GMutex lock;
static GHashTable *copies;
static size_t bytes_made; /* since they were last dropped, which bounds what they hold */

static void copy_clear(void *item)
{
    pthread_mutex_destroy(&((CacheEntry *)item)->making);
    g_bytes_unref(((CacheEntry *)item)->bytes);
}

static void copy_release(void *copy)
{
    g_atomic_rc_box_release_full(copy, copy_clear);
}

static CacheEntry *find_or_add(const char *key)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!copies)
        copies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, copy_release);
    if (g_hash_table_size(copies) >= MAX_ENTRIES || bytes_made > MAX_BYTES) {
        g_hash_table_remove_all(copies);
        bytes_made = 0;
    }
    CacheEntry *copy = g_hash_table_lookup(copies, key);
    if (!copy) {
        g_hash_table_insert(copies, g_strdup(key), copy = g_atomic_rc_box_new0(CacheEntry));
        pthread_mutex_init(&copy->making, NULL);
    }
    return g_atomic_rc_box_acquire(copy);
}

static bool take_turn(CacheEntry *copy)
{
    static atomic_int waiting;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += ++waiting <= MAX_WAITING ? SECONDS_TO_WAIT : 0;
    bool has_turn = pthread_mutex_timedlock(&copy->making, &deadline) == 0;
    waiting--;
    return has_turn;
}

GBytes *cache_get(const char *key, Duration oldest, Maker *make, const void *context,
                  GError **error)
{
    CacheEntry *copy = find_or_add(key);
    if (!take_turn(copy)) {
        copy_release(copy);
        return make(context, error);
    }
    bool is_fresh = copy->bytes && clock_uptime() - copy->made <= oldest;
    GBytes *bytes = is_fresh ? g_bytes_ref(copy->bytes) : make(context, error);
    if (bytes && !is_fresh && g_bytes_get_size(bytes) <= MAX_ENTRY_BYTES) {
        g_bytes_unref(copy->bytes);
        copy->bytes = g_bytes_ref(bytes);
        copy->made = clock_uptime();
        G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
        bytes_made += g_bytes_get_size(bytes);
    }
    pthread_mutex_unlock(&copy->making);
    copy_release(copy);
    return bytes;
}

void cache_drop(void)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_clear_pointer(&copies, g_hash_table_unref);
    bytes_made = 0;
}
