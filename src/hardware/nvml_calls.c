#include "hardware/nvml_calls.h"

#include "base/error.h"

#include <dlfcn.h>

bool nvml_load(Nvml *nvml, GError **error)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    if (!library)
        return false;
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
    };
    return (nvml->init && nvml->count && nvml->handle && nvml->uuid && nvml->name &&
            nvml->shutdown) ||
           fail(error, ERROR_FAILED,
                "libnvidia-ml.so.1 lacks a function; update the NVIDIA driver");
}
