#include "hardware/session.h"

#include "base/foreach.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <sys/stat.h>

/* Waking eight GPUs without the persistence daemon takes seconds. This detects a hung driver. */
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

/* Returns the status of the library's file, which is zeroed if the file has gone. */
static struct stat file_of(void *library)
{
    struct link_map *map = NULL;
    struct stat file;
    bool is_there = dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 && stat(map->l_name, &file) == 0;
    return is_there ? file : (struct stat){0};
}

/* Driver 580's library leaks a descriptor each time it is loaded, so it stays until its file is
 * replaced. */
static void *load_library(void)
{
    static void *library;
    static struct stat loaded;
    if (library) {
        struct stat now = file_of(library);
        if (now.st_ino == loaded.st_ino && now.st_ctime == loaded.st_ctime)
            return library;
        dlclose(library);
    }
    library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    if (library)
        loaded = file_of(library);
    return library;
}

/* Loads and starts the library, and returns NVML's result. That is NVML_NO_DRIVER if the library is
 * not installed. */
static int open_nvml(Nvml *nvml)
{
    void *library = load_library();
    if (!library)
        return NVML_NO_DRIVER;
    *nvml = (Nvml){
        .init = dlsym(library, "nvmlInit_v2"),
        .shutdown = dlsym(library, "nvmlShutdown"),
        .count = dlsym(library, "nvmlDeviceGetCount_v2"),
        .handle = dlsym(library, "nvmlDeviceGetHandleByIndex_v2"),
        .uuid = dlsym(library, "nvmlDeviceGetUUID"),
        .name = dlsym(library, "nvmlDeviceGetName"),
        .minor = dlsym(library, "nvmlDeviceGetMinorNumber"),
        .affinity = dlsym(library, "nvmlDeviceGetCpuAffinity"),
        .utilisation = dlsym(library, "nvmlDeviceGetUtilizationRates"),
        .memory = dlsym(library, "nvmlDeviceGetMemoryInfo"),
        .memory_2 = dlsym(library, "nvmlDeviceGetMemoryInfo_v2"),
        .energy = dlsym(library, "nvmlDeviceGetTotalEnergyConsumption"),
        .processes = dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v2"),
        .graphics_processes = dlsym(library, "nvmlDeviceGetGraphicsRunningProcesses_v2"),
        .mig_mode = dlsym(library, "nvmlDeviceGetMigMode"),
        .fields = dlsym(library, "nvmlDeviceGetFieldValues"),
        .remapped_rows = dlsym(library, "nvmlDeviceGetRemappedRows"),
        .create_events = dlsym(library, "nvmlEventSetCreate"),
        .register_events = dlsym(library, "nvmlDeviceRegisterEvents"),
        .wait_for_event = dlsym(library, "nvmlEventSetWait_v2"),
        .free_events = dlsym(library, "nvmlEventSetFree"),
    };
    bool is_complete =
        nvml->init && nvml->count && nvml->handle && nvml->uuid && nvml->name && nvml->shutdown;
    return is_complete ? nvml->init() : NVML_NO_FUNCTION;
}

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
        int result = open_nvml(&session.nvml);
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
    session.nvml.shutdown();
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

const char *nvml_describe(int result)
{
    static const char *const texts[] = {
        [NVML_FORBIDDEN] = "this user may not open the GPUs' device files",
        [NVML_NO_DRIVER] = "the driver is not loaded",
        [NVML_TIMEOUT] = "the call hangs",
        [NVML_NO_FUNCTION] = "libnvidia-ml.so.1 lacks a function; update the NVIDIA driver",
        [NVML_GPU_LOST] = "the GPU has fallen off the bus",
        [NVML_RESET_REQUIRED] = "the GPU needs a reset",
        [NVML_MISMATCH] =
            "the driver and its library differ in version; a reboot usually fixes that",
    };
    bool is_known = (unsigned)result < G_N_ELEMENTS(texts) && texts[result];
    return is_known ? texts[result] : "see what nvidia-smi says";
}
