#include "hardware/nvml_calls.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>

/* Zeroed if the file has gone. */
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

int nvml_open(Nvml *nvml)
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

void nvml_close(Nvml *nvml)
{
    nvml->shutdown();
}

const char *nvml_describe(int result)
{
    switch (result) {
    case NVML_FORBIDDEN:
        return "this user may not open the GPUs' device files";
    case NVML_NO_DRIVER:
        return "the driver is not loaded";
    case NVML_TIMEOUT:
        return "the call hangs";
    case NVML_NO_FUNCTION:
        return "libnvidia-ml.so.1 lacks a function; update the NVIDIA driver";
    case NVML_GPU_LOST:
        return "the GPU has fallen off the bus";
    case NVML_RESET_REQUIRED:
        return "the GPU needs a reset";
    case NVML_MISMATCH:
        return "the driver and its library differ in version; a reboot usually mends that";
    default:
        return "see what nvidia-smi says";
    }
}
