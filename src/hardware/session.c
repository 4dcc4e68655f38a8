#include "hardware/session.h"

#include "base/foreach.h"

/* Waking eight GPUs without the persistence daemon takes seconds, and a hung driver for ever. */
#define OPEN_TIMEOUT (60 * G_TIME_SPAN_SECOND)

/* How long a thread waits for others to finish with the session. */
#define BUSY_TIMEOUT G_TIME_SPAN_SECOND

enum { MAX_EVENTS_AT_ONCE = 256 };

typedef struct {
    void *events; /* NVML's event set; NULL while there is none */
    GArray *xids; /* that have not been taken yet */
} Listener;

/* The lock is never held during a call to NVML. */
static struct {
    GMutex lock;
    GCond changed;
    Nvml nvml;
    bool is_open;
    int64_t busy_since; /* 0 unless it is being opened or closed */
    int users;
    GHashTable *listeners; /* by UUID */
} session;

static void end_busy(void)
{
    session.busy_since = 0;
    g_cond_broadcast(&session.changed);
}

int session_acquire(const Nvml **nvml)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&session.lock);
    int64_t deadline = g_get_monotonic_time() + BUSY_TIMEOUT;
    while (session.busy_since && g_cond_wait_until(&session.changed, &session.lock, deadline))
        continue;
    if (session.busy_since)
        return g_get_monotonic_time() - session.busy_since > OPEN_TIMEOUT ? NVML_TIMEOUT
                                                                          : SESSION_BUSY;
    if (!session.listeners)
        session.listeners = g_hash_table_new(g_str_hash, g_str_equal);
    if (!session.is_open) {
        session.busy_since = g_get_monotonic_time();
        g_mutex_unlock(&session.lock);
        int result = nvml_open(&session.nvml);
        g_mutex_lock(&session.lock);
        end_busy();
        if (result != NVML_SUCCESS)
            return result;
        session.is_open = true;
    }
    session.users++;
    *nvml = &session.nvml;
    return NVML_SUCCESS;
}

void session_release(void)
{
    g_mutex_lock(&session.lock);
    session.users--;
    g_cond_broadcast(&session.changed);
    g_mutex_unlock(&session.lock);
}

static void read_events(Listener *listener)
{
    NvmlEvent event = {0};
    for (int i = 0; listener->events && i < MAX_EVENTS_AT_ONCE &&
                    session.nvml.wait_for_event(listener->events, &event, 0) == NVML_SUCCESS;
         i++)
        if (event.type == NVML_EVENT_XID)
            g_array_append_vals(listener->xids, &(unsigned){(unsigned)event.data}, 1);
}

static void stop_listening(Listener *listener)
{
    if (listener->events)
        session.nvml.free_events(listener->events);
    listener->events = NULL;
}

void session_close(void)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&session.lock);
    if (!session.is_open || session.busy_since)
        return;
    session.busy_since = g_get_monotonic_time();
    int64_t deadline = session.busy_since + BUSY_TIMEOUT;
    while (session.users > 0 && g_cond_wait_until(&session.changed, &session.lock, deadline))
        continue;
    if (session.users > 0) {
        end_busy();
        return;
    }
    g_mutex_unlock(&session.lock);
    FOR_EACH_VALUE(Listener, listener, session.listeners) {
        read_events(listener);
        stop_listening(listener);
    }
    nvml_close(&session.nvml);
    g_mutex_lock(&session.lock);
    session.is_open = false;
    end_busy();
}

static Listener *find_listener(const char *uuid)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&session.lock);
    Listener *listener = g_hash_table_lookup(session.listeners, uuid);
    if (!listener) {
        listener = g_new0(Listener, 1);
        listener->xids = g_array_new(FALSE, FALSE, sizeof(unsigned));
        g_hash_table_insert(session.listeners, g_strdup(uuid), listener);
    }
    return listener;
}

void session_take_xids(const char *uuid, void *device, GArray *xids)
{
    const Nvml *nvml = &session.nvml;
    if (!nvml->create_events || !nvml->register_events || !nvml->wait_for_event ||
        !nvml->free_events)
        return;
    Listener *listener = find_listener(uuid);
    if (!listener->events && device && nvml->create_events(&listener->events) == NVML_SUCCESS &&
        nvml->register_events(device, NVML_EVENT_XID, listener->events) != NVML_SUCCESS)
        stop_listening(listener);
    read_events(listener);
    g_array_append_vals(xids, listener->xids->data, listener->xids->len);
    g_array_set_size(listener->xids, 0);
}
