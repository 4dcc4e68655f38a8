/* hardware.c - detecting the machine. Any call to NVML may hang for ever, so each is made on a
 * thread that can be abandoned. */
#include "hardware/hardware.h"

#include "base/error.h"
#include "base/idset.h"
#include "base/size.h"
#include "hardware/session.h"
#include "model/gpu_types.h"
#include "os/task.h"

#include <hwloc.h>
#include <limits.h>
#include <string.h>

/* Waking eight GPUs without the persistence daemon takes seconds. */
#define START_TIMEOUT (20 * SECOND)
#define GPU_TIMEOUT (3 * SECOND)

enum { AFFINITY_WORDS = 64, WHOLE_DRIVER = MAX_GPUS };

/* One query to NVML. Its task may outlive the caller. */
typedef struct {
    unsigned index; /* of a GPU, or WHOLE_DRIVER */
    int result;
    unsigned count;  /* of the driver's GPUs */
    Machine machine; /* it has the CPUs, and gains the GPU */
} Probe;

/* While a query hangs, it is not repeated. */
static atomic_bool is_probing[MAX_GPUS + 1];

static char *find_near_cpus(const Nvml *nvml, void *device, const Machine *machine)
{
    unsigned long words[AFFINITY_WORDS] = {0};
    if (!nvml->affinity || nvml->affinity(device, AFFINITY_WORDS, words) != NVML_SUCCESS)
        return NULL;
    g_autoptr(GArray) indices = g_array_new(FALSE, FALSE, sizeof(unsigned));
    for (unsigned i = 0; i < machine->size.cpus; i++) {
        unsigned cpu = machine->cpu_order[i];
        if (cpu / LONG_BIT < AFFINITY_WORDS && (words[cpu / LONG_BIT] >> cpu % LONG_BIT & 1))
            g_array_append_val(indices, i);
    }
    return idset_format(indices);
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
    machine->gpus[machine->size.gpus++] = (Gpu){.uuid = g_strdup(uuid),
                                                .model = g_strdup(model),
                                                .index = index,
                                                .minor = minor,
                                                .near_cpus = find_near_cpus(nvml, device, machine)};
    return result;
}

static void probe_destroy(void *data)
{
    Probe *probe = data;
    machine_clear(&probe->machine);
    g_free(probe);
}

static void call_nvml(void *data, const atomic_bool *is_cancelled)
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
    Task *task = task_start(call_nvml, NULL, probe);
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

bool hardware_detect_gpus(Machine *machine, GError **error)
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
    gpu_types_assign(machine);
    return is_whole;
}

static bool detect_cpus_and_memory(Machine *machine, GError **error)
{
    Resources *size = &machine->size;
    hwloc_topology_t topology = NULL;
    if (hwloc_topology_init(&topology) < 0)
        return fail_errno(error, "cannot start hwloc");
    bool loaded = hwloc_topology_load(topology) == 0 ||
                  fail_errno(error, "cannot read the machine's topology");
    if (loaded) {
        size->cpus = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);
        size->memory = (int64_t)hwloc_get_root_obj(topology)->total_memory / MIB * MIB;
        machine->cpu_order = g_new(unsigned, size->cpus);
        for (unsigned i = 0; i < size->cpus; i++)
            machine->cpu_order[i] = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, i)->os_index;
    }
    hwloc_topology_destroy(topology);
    return loaded;
}

bool hardware_detect(Machine *machine, GError **error)
{
    const char *host = g_get_host_name();
    machine->name = g_strndup(host, strcspn(host, "."));
    bool whole = detect_cpus_and_memory(machine, error) && hardware_detect_gpus(machine, error);
    session_close(); /* the caller may be about to give up root */
    return whole;
}
