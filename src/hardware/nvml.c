#include "hardware/nvml.h"

#include "base/error.h"

#include <dlfcn.h>

/* Waking eight GPUs without the persistence daemon takes seconds; a hung driver, for ever. */
#define PATIENCE (60 * G_TIME_SPAN_SECOND)

enum { NVML_SUCCESS = 0, NVML_FORBIDDEN = 4, NVML_NO_DRIVER = 9, NVML_TEXT_SIZE = 96 };

typedef struct {
    int (*init)(void);
    int (*shutdown)(void);
    int (*count)(unsigned *count);
    int (*handle)(unsigned index, void **device);
    int (*uuid)(void *device, char *text, unsigned size);
    int (*name)(void *device, char *text, unsigned size);
} Nvml;

typedef struct {
    Machine machine;
    GError *error;
} Survey;

static const char *describe(int result)
{
    switch (result) {
    case 15:
        return "the GPU has fallen off the bus";
    case 18:
        return "the driver and its library differ in version; a reboot usually mends that";
    default:
        return "see what nvidia-smi says";
    }
}

static bool load(Nvml *nvml, void *library, GError **error)
{
    *nvml = (Nvml){
        .init = dlsym(library, "nvmlInit_v2"),
        .shutdown = dlsym(library, "nvmlShutdown"),
        .count = dlsym(library, "nvmlDeviceGetCount_v2"),
        .handle = dlsym(library, "nvmlDeviceGetHandleByIndex_v2"),
        .uuid = dlsym(library, "nvmlDeviceGetUUID"),
        .name = dlsym(library, "nvmlDeviceGetName"),
    };
    return (nvml->init && nvml->count && nvml->handle && nvml->uuid && nvml->name &&
            nvml->shutdown) ||
           fail(error, ERROR_FAILED,
                "libnvidia-ml.so.1 lacks a function; update the NVIDIA driver");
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
    if (result == NVML_SUCCESS)
        machine->gpus[machine->size.gpus++] =
            (Gpu){.uuid = g_strdup(uuid), .model = g_strdup(model), .index = index};
    return result;
}

static void take_survey(Survey *survey)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    Nvml nvml;
    if (!library || !load(&nvml, library, &survey->error))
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

static void *survey_thread(void *results)
{
    Survey *survey = g_new0(Survey, 1);
    take_survey(survey);
    g_async_queue_push(results, survey);
    g_async_queue_unref(results);
    return NULL;
}

bool nvml_list_gpus(Machine *machine, GError **error)
{
    g_autoptr(GAsyncQueue) results = g_async_queue_new();
    g_thread_unref(g_thread_new("nvml", survey_thread, g_async_queue_ref(results)));
    g_autofree Survey *survey = g_async_queue_timeout_pop(results, PATIENCE);
    if (!survey)
        return fail(error, ERROR_FAILED,
                    "NVML did not answer in a minute: see what nvidia-smi says");

    for (int i = 0; i < survey->machine.size.gpus; i++)
        machine->gpus[machine->size.gpus++] = survey->machine.gpus[i];
    if (survey->error)
        g_propagate_error(error, survey->error);
    return !survey->error;
}
