/* A stand-in for libnvidia-ml.so.1. FAKE_GPUS lists "UUID=model" with ";" between, where a model
 * that is a number is the error that the GPU gives. Without the variable there is no driver.
 * FAKE_MINORS and FAKE_NEAR_CPUS have a digit for each GPU. */
#include <stdio.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* callers find these with dlsym */

enum { SUCCESS = 0, NO_DRIVER = 9, MOST_GPUS = 16 };

typedef struct {
    char uuid[96], model[96];
} Device;

static Device devices[MOST_GPUS];
static unsigned device_count;

int nvmlInit_v2(void)
{
    const char *next = getenv("FAKE_GPUS");
    if (!next)
        return NO_DRIVER;
    for (Device *at = devices; at < devices + MOST_GPUS && *next; at++, device_count++) {
        int used = 0;
        sscanf(next, "%95[^=]=%95[^;]%n", at->uuid, at->model, &used);
        next += used + (next[used] == ';');
    }
    return SUCCESS;
}

int nvmlShutdown(void)
{
    return SUCCESS;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = device_count;
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device **device)
{
    *device = &devices[index];
    return (int)strtol(devices[index].model, NULL, 10);
}

int nvmlDeviceGetUUID(const Device *device, char *text, unsigned size)
{
    snprintf(text, size, "%s", device->uuid);
    return SUCCESS;
}

int nvmlDeviceGetName(const Device *device, char *text, unsigned size)
{
    snprintf(text, size, "%s", device->model);
    return SUCCESS;
}

static unsigned digit_for(const Device *device, const char *variable, unsigned fallback)
{
    const char *digits = getenv(variable);
    return digits ? (unsigned)(digits[device - devices] - '0') : fallback;
}

int nvmlDeviceGetMinorNumber(const Device *device, unsigned *minor)
{
    *minor = digit_for(device, "FAKE_MINORS", device - devices);
    return SUCCESS;
}

int nvmlDeviceGetCpuAffinity(const Device *device, unsigned words, unsigned long *cpus)
{
    *cpus = 1UL << digit_for(device, "FAKE_NEAR_CPUS", 0);
    return SUCCESS;
}
