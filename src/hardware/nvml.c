#include "hardware/nvml.h"

#include "base/error.h"
#include "base/numbers.h"
#include "hardware/nvml_calls.h"

#include <limits.h>

/* Waking eight GPUs without the persistence daemon takes seconds; a hung driver, for ever. */
#define PATIENCE (60 * G_TIME_SPAN_SECOND)

enum { AFFINITY_WORDS = 64 };

typedef struct {
    Machine machine;
    GError *error;
    GAsyncQueue *done;
} Survey;

static const char *describe(int result)
{
    switch (result) {
    case NVML_GPU_LOST:
        return "the GPU has fallen off the bus";
    case NVML_MISMATCH:
        return "the driver and its library differ in version; a reboot usually mends that";
    default:
        return "see what nvidia-smi says";
    }
}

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
    return numbers_format(places);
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

static void take_survey(Survey *survey)
{
    Nvml nvml;
    if (!nvml_load(&nvml, &survey->error))
        return;
    int result = nvml.init();
    if (result == NVML_NO_DRIVER)
        return;
    unsigned count = 0;
    if (result != NVML_SUCCESS || (result = nvml.count(&count)) != NVML_SUCCESS) {
        fail(&survey->error, ERROR_FAILED, "NVML does not start (error %d): %s", result,
             describe(result));
        return;
    }
    for (unsigned index = 0; index < MIN(count, MAX_GPUS); index++) {
        result = add_gpu(&nvml, index, &survey->machine);
        if (result != NVML_SUCCESS && result != NVML_FORBIDDEN && !survey->error)
            fail(&survey->error, ERROR_FAILED, "GPU %u does not answer (NVML error %d): %s", index,
                 result, describe(result));
    }
    nvml.shutdown();
}

static void *survey_thread(void *context)
{
    Survey *survey = context;
    g_autoptr(GAsyncQueue) done = survey->done;
    take_survey(survey);
    g_async_queue_push(done, survey);
    return NULL;
}

bool nvml_list_gpus(Machine *machine, GError **error)
{
    /* The thread has copies, as it may outlive our patience. */
    g_autoptr(GAsyncQueue) done = g_async_queue_new();
    Survey *asked = g_new0(Survey, 1);
    asked->done = g_async_queue_ref(done);
    asked->machine.size.cpus = machine->size.cpus;
    asked->machine.cpu_order = g_memdup2(machine->cpu_order, machine->size.cpus * sizeof(unsigned));
    g_thread_unref(g_thread_new("nvml", survey_thread, asked));
    g_autofree Survey *survey = g_async_queue_timeout_pop(done, PATIENCE);
    if (!survey)
        return fail(error, ERROR_FAILED,
                    "NVML did not answer in a minute: see what nvidia-smi says");

    g_free(survey->machine.cpu_order);
    for (int i = 0; i < survey->machine.size.gpus; i++)
        machine->gpus[machine->size.gpus++] = survey->machine.gpus[i];
    if (survey->error)
        g_propagate_error(error, survey->error);
    return !survey->error;
}
