#include "hardware/gpu_info.h"

#include "hardware/session.h"
#include "model/gpus.h"

enum { DEFAULT_PROCESSES = 64, MAX_PROCESSES = 1 << 16 };

/* Returns NVML's result. `*device` is NULL unless that index has that GPU. */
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

/* Returns NVML's result. When a GPU goes, the indices of those after it may shift. */
static int find_device(const Nvml *nvml, const char *uuid, unsigned likely, void **device)
{
    unsigned count = 0;
    int result = nvml->count(&count);
    for (unsigned i = 0; i < count && !*device; i++) {
        int tried = try_index(nvml, (likely + i) % count, uuid, device);
        if (i == 0 || *device)
            result = tried;
    }
    return result == NVML_SUCCESS && !*device ? NVML_GPU_LOST : result;
}

static int read_memory(const Nvml *nvml, void *device, GpuSample *sample)
{
    NvmlMemory2 parts = {NVML_MEMORY_2_VERSION};
    int result = nvml->memory_2 ? nvml->memory_2(device, &parts) : NVML_UNSUPPORTED;
    NvmlMemory whole = {parts.total, parts.free, parts.used};
    if (result != NVML_SUCCESS && nvml->memory)
        result = nvml->memory(device, &whole);
    if (result == NVML_SUCCESS) {
        sample->memory = (double)whole.used;
        sample->total_memory = (double)whole.total;
    }
    return result;
}

static bool has_process(const GArray *processes, guint count, pid_t pid)
{
    for (guint i = 0; i < count; i++)
        if (g_array_index(processes, GpuProcess, i).pid == pid)
            return true;
    return false;
}

/* A process with both kinds of context is in both of NVML's lists, with the same memory. */
static void read_processes(NvmlListProcesses *list, void *device, bool is_graphics,
                           GArray *processes)
{
    guint listed = processes->len;
    int result = list ? NVML_TOO_SMALL : NVML_UNSUPPORTED;
    for (unsigned capacity = DEFAULT_PROCESSES;
         result == NVML_TOO_SMALL && capacity <= MAX_PROCESSES; capacity *= 4) {
        g_autofree NvmlProcess *rows = g_new0(NvmlProcess, capacity);
        unsigned count = capacity;
        result = list(device, &count, rows);
        for (unsigned i = 0; result == NVML_SUCCESS && i < MIN(count, capacity); i++) {
            GpuProcess process = {.pid = (pid_t)rows[i].pid, .is_graphics = is_graphics};
            if (rows[i].memory != NVML_NOT_AVAILABLE)
                process.memory = (double)rows[i].memory;
            if (!has_process(processes, listed, process.pid))
                g_array_append_val(processes, process);
        }
    }
}

/* Returns the result that says most about the GPU's health. */
static int read_use(const Nvml *nvml, void *device, GpuSample *sample)
{
    uint64_t millijoules = 0;
    NvmlUtilisation rates = {0};
    int metered = nvml->energy ? nvml->energy(device, &millijoules) : NVML_UNSUPPORTED;
    int rated = nvml->utilisation ? nvml->utilisation(device, &rates) : NVML_UNSUPPORTED;
    int sized = read_memory(nvml, device, sample);
    if (metered == NVML_SUCCESS)
        sample->joules = (double)millijoules / 1000;
    if (rated == NVML_SUCCESS && rates.gpu <= 100)
        sample->utilisation = rates.gpu / 100.0;

    /* Healthy cards of some models always fail one call, so one success outweighs other errors. */
    static const int decisive[] = {NVML_GPU_LOST, NVML_RESET_REQUIRED, NVML_SUCCESS};
    for (size_t i = 0; i < G_N_ELEMENTS(decisive); i++)
        if (metered == decisive[i] || rated == decisive[i] || sized == decisive[i])
            return decisive[i];
    /* Under MIG, reading the memory needs privilege. */
    return sized == NVML_UNSUPPORTED || sized == NVML_FORBIDDEN ? NVML_SUCCESS : sized;
}

/* Returns why the driver wants the GPU reset, or NULL. */
static const char *find_reset_reason(const Nvml *nvml, void *device)
{
    NvmlField action = {.id = NVML_FIELD_RECOVERY_ACTION, .result = NVML_UNSUPPORTED};
    if (nvml->fields && nvml->fields(device, 1, &action) == NVML_SUCCESS &&
        action.result == NVML_SUCCESS && action.value.number != 0)
        return "the driver asks for a reset or a reboot";
    unsigned corrected = 0;
    unsigned uncorrected = 0;
    unsigned is_pending = 0;
    unsigned has_failed = 0;
    if (nvml->remapped_rows &&
        nvml->remapped_rows(device, &corrected, &uncorrected, &is_pending, &has_failed) ==
            NVML_SUCCESS &&
        has_failed)
        return "a bad row of its memory could not be replaced";
    return NULL;
}

static void read_state(const Nvml *nvml, void *device, GpuInfo *info)
{
    unsigned mig = 0;
    unsigned pending_mig = 0;
    info->is_mig =
        nvml->mig_mode && nvml->mig_mode(device, &mig, &pending_mig) == NVML_SUCCESS && mig;
    read_processes(nvml->processes, device, false, info->processes);
    read_processes(nvml->graphics_processes, device, true, info->processes);
    info->fault = g_strdup(find_reset_reason(nvml, device));
    info->status = info->fault ? GPU_INFO_NEEDS_RESET : GPU_INFO_OK;
}

static void note_failure(GpuInfo *info, int result)
{
    if (result == NVML_FORBIDDEN || gpu_devices_are_forbidden()) {
        info->status = GPU_INFO_FORBIDDEN;
        return;
    }
    info->status = result == NVML_GPU_LOST ? GPU_INFO_LOST : GPU_INFO_ERROR;
    if (result == NVML_RESET_REQUIRED)
        info->status = GPU_INFO_NEEDS_RESET;
    info->fault = g_strdup_printf("NVML gives error %d (%s)", result, nvml_describe(result));
}

GpuInfo gpu_info_read(const char *uuid, unsigned index)
{
    GpuInfo info = {.sample = GPU_SAMPLE_UNKNOWN,
                    .processes = g_array_new(FALSE, FALSE, sizeof(GpuProcess)),
                    .xids = g_array_new(FALSE, FALSE, sizeof(unsigned))};
    const Nvml *nvml = NULL;
    int result = session_acquire(&nvml);
    if (nvml) {
        void *device = NULL;
        result = find_device(nvml, uuid, index, &device);
        session_take_xids(uuid, device, info.xids);
        if (device)
            result = read_use(nvml, device, &info.sample);
        if (result == NVML_SUCCESS)
            read_state(nvml, device, &info);
        session_release();
    }
    if (result != NVML_SUCCESS && result != SESSION_BUSY)
        note_failure(&info, result);
    return info;
}

void gpu_info_clear(GpuInfo *info)
{
    g_free(info->fault);
    g_array_unref(info->processes);
    g_array_unref(info->xids);
}
