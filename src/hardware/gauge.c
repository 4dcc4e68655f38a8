#include "hardware/gauge.h"

#include "hardware/nvml_calls.h"

#include <sys/types.h>

enum { USUAL_PROCESSES = 64, MOST_PROCESSES = 1 << 16 };

/* It stays open from then on, since each start wakes every GPU. NULL until it does start. */
static const Nvml *open_nvml(void)
{
    static GMutex lock;
    static Nvml nvml;
    static bool is_open;
    g_mutex_lock(&lock);
    is_open = is_open || (nvml_load(&nvml, NULL) && nvml.init() == NVML_SUCCESS);
    const Nvml *ready = is_open ? &nvml : NULL;
    g_mutex_unlock(&lock);
    return ready;
}

/* Returns NVML's result, and `*device` only if that index has that GPU. */
static int try_index(const Nvml *nvml, unsigned index, const char *uuid, void **device)
{
    char found[NVML_TEXT_SIZE];
    int result = nvml->handle(index, device);
    if (result == NVML_SUCCESS)
        result = nvml->uuid(*device, found, sizeof found);
    if (result != NVML_SUCCESS || !g_str_equal(found, uuid))
        *device = NULL;
    return result;
}

/* When a GPU goes, the indices of those after it may shift. */
static void *find_device(const Nvml *nvml, const char *uuid, unsigned likely, bool *has_vanished)
{
    unsigned count = 0;
    void *device = NULL;
    int result = nvml->count(&count);
    *has_vanished = result == NVML_SUCCESS || result == NVML_GPU_LOST;
    for (unsigned i = 0; i < count && !device; i++) {
        result = try_index(nvml, (likely + i) % count, uuid, &device);
        *has_vanished &= result == NVML_SUCCESS || result == NVML_GPU_LOST || i > 0;
    }
    *has_vanished &= !device;
    return device;
}

static int read_memory(const Nvml *nvml, void *device, GpuReading *reading)
{
    NvmlMemory2 parts = {NVML_MEMORY_2_VERSION};
    NvmlMemory whole = {0};
    int result = nvml->memory_2 ? nvml->memory_2(device, &parts) : -1;
    if (result == NVML_SUCCESS)
        whole = (NvmlMemory){parts.total, parts.free, parts.used};
    else if (nvml->memory)
        result = nvml->memory(device, &whole);
    if (result == NVML_SUCCESS) {
        reading->memory = (double)whole.used;
        reading->total_memory = (double)whole.total;
    }
    return result;
}

static void read_processes(const Nvml *nvml, void *device, GArray *pids)
{
    int result = nvml->processes ? NVML_TOO_SMALL : -1;
    for (unsigned room = USUAL_PROCESSES; result == NVML_TOO_SMALL && room <= MOST_PROCESSES;
         room *= 4) {
        g_autofree NvmlProcess *rows = g_new0(NvmlProcess, room);
        unsigned count = room;
        result = nvml->processes(device, &count, rows);
        for (unsigned i = 0; result == NVML_SUCCESS && i < MIN(count, room); i++)
            g_array_append_vals(pids, &(pid_t){(pid_t)rows[i].pid}, 1);
    }
}

Gauging gauge_read(const char *uuid, unsigned index)
{
    Gauging gauging = {GPU_READING_UNKNOWN, .pids = g_array_new(FALSE, FALSE, sizeof(pid_t))};
    const Nvml *nvml = open_nvml();
    void *device = nvml ? find_device(nvml, uuid, index, &gauging.has_vanished) : NULL;
    if (!device)
        return gauging;

    uint64_t millijoules = 0;
    NvmlUtilisation rates = {0};
    int metered = nvml->energy ? nvml->energy(device, &millijoules) : -1;
    int rated = nvml->utilisation ? nvml->utilisation(device, &rates) : -1;
    int sized = read_memory(nvml, device, &gauging.reading);
    if (metered == NVML_SUCCESS)
        gauging.reading.joules = (double)millijoules / 1000;
    if (rated == NVML_SUCCESS && rates.gpu <= 100)
        gauging.reading.utilisation = rates.gpu / 100.0;
    gauging.has_vanished =
        metered == NVML_GPU_LOST || rated == NVML_GPU_LOST || sized == NVML_GPU_LOST;
    gauging.has_answered =
        !gauging.has_vanished &&
        (metered == NVML_SUCCESS || rated == NVML_SUCCESS || sized == NVML_SUCCESS);
    read_processes(nvml, device, gauging.pids);
    return gauging;
}
