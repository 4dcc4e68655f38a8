#include "web/cache.h"

#include "os/clock.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

enum {
    MAX_ENTRIES = 256,
    MAX_ENTRY_BYTES = 4 << 20,
    MAX_BYTES = 32 << 20,
    /* The daemon cannot see who waits here, so one user could fill every connection with waits. The
     * wait is short, because the daemon may be delaying the user who is making the entry. */
    MAX_WAITING = 64,
    WAIT_SECONDS = 2,
};

typedef struct {
    pthread_mutex_t making;
    GBytes *bytes;
    Duration made;
} CacheEntry;

static GMutex lock;
static GHashTable *entries;
static size_t bytes_made; /* since the cache was last emptied; it holds no more than this */

static void entry_clear(void *item)
{
    pthread_mutex_destroy(&((CacheEntry *)item)->making);
    g_bytes_unref(((CacheEntry *)item)->bytes);
}

static void entry_release(void *entry)
{
    g_atomic_rc_box_release_full(entry, entry_clear);
}

static CacheEntry *find_or_add(const char *key)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!entries)
        entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_release);
    if (g_hash_table_size(entries) >= MAX_ENTRIES || bytes_made > MAX_BYTES) {
        g_hash_table_remove_all(entries);
        bytes_made = 0;
    }
    CacheEntry *entry = g_hash_table_lookup(entries, key);
    if (!entry) {
        g_hash_table_insert(entries, g_strdup(key), entry = g_atomic_rc_box_new0(CacheEntry));
        pthread_mutex_init(&entry->making, NULL);
    }
    return g_atomic_rc_box_acquire(entry);
}

static bool lock_entry(CacheEntry *entry)
{
    static atomic_int waiting;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += ++waiting <= MAX_WAITING ? WAIT_SECONDS : 0;
    bool is_locked = pthread_mutex_timedlock(&entry->making, &deadline) == 0;
    waiting--;
    return is_locked;
}

GBytes *cache_get(const char *key, Duration max_age, Maker *make, const void *context,
                  GError **error)
{
    CacheEntry *entry = find_or_add(key);
    if (!lock_entry(entry)) {
        entry_release(entry);
        return make(context, error);
    }
    bool is_fresh = entry->bytes && clock_uptime() - entry->made <= max_age;
    GBytes *bytes = is_fresh ? g_bytes_ref(entry->bytes) : make(context, error);
    if (bytes && !is_fresh && g_bytes_get_size(bytes) <= MAX_ENTRY_BYTES) {
        g_bytes_unref(entry->bytes);
        entry->bytes = g_bytes_ref(bytes);
        entry->made = clock_uptime();
        G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
        bytes_made += g_bytes_get_size(bytes);
    }
    pthread_mutex_unlock(&entry->making);
    entry_release(entry);
    return bytes;
}

void cache_drop(void)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_clear_pointer(&entries, g_hash_table_unref);
    bytes_made = 0;
}
