#include "hardware/nvml.h"

#include "base/error.h"
#include "base/idset.h"
#include "hardware/session.h"
#include "os/task.h"

#include <limits.h>

/* Waking eight GPUs without the persistence daemon takes seconds; a hung driver, for ever. */
#define START_TIMEOUT (20 * SECOND)
#define GPU_TIMEOUT (3 * SECOND)

enum { AFFINITY_WORDS = 64, WHOLE_DRIVER = MAX_GPUS };

/* One question to NVML. Its task may outlive the caller. */
typedef struct {
    unsigned index; /* of a GPU, or WHOLE_DRIVER */
    int result;
    unsigned count;  /* of the driver's GPUs */
    Machine machine; /* it has the CPUs, and gains the GPU */
} Probe;

/* While a question hangs, the same one is not put again. */
static atomic_bool is_probing[MAX_GPUS + 1];

static char *find_near_cpus(const Nvml *nvml, void *device, const Machine *machine)
{
    unsigned long words[AFFINITY_WORDS] = {0};
    if (!nvml->affinity || nvml->affinity(device, AFFINITY_WORDS, words) != NVML_SUCCESS)
        return NULL;
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(unsigned));
    for (unsigned place = 0; place < machine->size.cpus; place++) {
        unsigned cpu = machine->cpu_order[place];
        if (cpu / LONG_BIT < AFFINITY_WORDS && (words[cpu / LONG_BIT] >> cpu % LONG_BIT & 1))
            g_array_append_val(places, place);
    }
    return idset_format(places);
}

static int add_gpu(const Nvml *nvml, unsigned index, Machine *machine)
{
    void *device = NULL;
    char uuid[NVML_TEXT_SIZE];
    char model[NVML_TEXT_SIZE];
    int result = nvml->handle(index, &device);
    if (result == NVML_SUCCESS)
        result = nvml->uuid(device, uuid, sizeof uuid);
    if (result == NVML_SUCCESS)
        result = nvml->name(device, model, sizeof model);
    if (result != NVML_SUCCESS)
        return result;
    unsigned minor = index; /* under WSL there are no device files, and so no such call */
    if (nvml->minor)
        nvml->minor(device, &minor);
    machine->gpus[machine->size.gpus++] = (Gpu){
        g_strdup(uuid), g_strdup(model), NULL, index, minor, find_near_cpus(nvml, device, machine)};
    return result;
}

static void probe_destroy(void *data)
{
    Probe *probe = data;
    machine_clear(&probe->machine);
    g_free(probe);
}

static void ask_nvml(void *data, const atomic_bool *is_cancelled)
{
    Probe *probe = data;
    const Nvml *nvml = NULL;
    if (probe->index == WHOLE_DRIVER)
        session_close();
    while ((probe->result = session_acquire(&nvml)) == SESSION_BUSY)
        continue; /* each try waits */
    if (nvml) {
        probe->result = probe->index == WHOLE_DRIVER ? nvml->count(&probe->count)
                                                     : add_gpu(nvml, probe->index, &probe->machine);
        session_release();
    }
    is_probing[probe->index] = false;
}

/* Returns NVML's result. It sets `*count` for WHOLE_DRIVER, and otherwise adds the GPU. */
static int run_probe(unsigned index, Machine *machine, unsigned *count)
{
    if (atomic_exchange(&is_probing[index], true))
        return NVML_TIMEOUT;
    Probe *probe = g_new0(Probe, 1);
    probe->index = index;
    probe->machine.size.cpus = machine->size.cpus;
    probe->machine.cpu_order = g_memdup2(machine->cpu_order, machine->size.cpus * sizeof(unsigned));
    Task *task = task_start(ask_nvml, NULL, probe);
    if (!task_wait(task, count ? START_TIMEOUT : GPU_TIMEOUT)) {
        task_abandon(task, probe_destroy);
        return NVML_TIMEOUT;
    }
    int result = probe->result;
    if (count)
        *count = probe->count;
    if (probe->machine.size.gpus)
        machine->gpus[machine->size.gpus++] = gpu_copy(probe->machine.gpus, NULL);
    probe_destroy(probe);
    return result;
}

bool nvml_list_gpus(Machine *machine, GError **error)
{
    unsigned count = 0;
    int result = run_probe(WHOLE_DRIVER, machine, &count);
    if (result == NVML_NO_DRIVER)
        return true;
    if (result != NVML_SUCCESS)
        return fail(error, result == NVML_FORBIDDEN ? ERROR_DENIED : ERROR_FAILED,
                    "NVML does not start (error %d): %s", result, nvml_describe(result));
    bool is_whole = true;
    for (unsigned index = 0; index < MIN(count, MAX_GPUS); index++) {
        result = run_probe(index, machine, NULL);
        if (result != NVML_SUCCESS && result != NVML_FORBIDDEN && is_whole)
            is_whole = fail(error, ERROR_FAILED, "GPU %u does not answer (NVML error %d): %s",
                            index, result, nvml_describe(result));
    }
    return is_whole;
}
