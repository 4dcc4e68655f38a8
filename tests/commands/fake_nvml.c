/* A stand-in for libnvidia-ml.so.1. FAKE_GPUS lists "UUID=model" with ";" between, where a model
 * that is a number is the error that the GPU gives. Without the variable there is no driver.
 * FAKE_MINORS and FAKE_NEAR_CPUS have a digit for each GPU. */
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* callers find these with dlsym */

enum {
    SUCCESS = 0,
    UNSUPPORTED = 3,
    TOO_SMALL = 7,
    NO_DRIVER = 9,
    MOST_GPUS = 16,
    MOST_PIDS = 100
};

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
    device_count = 0;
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

/* What a GPU is doing is in the file FAKE_STATE/UUID, as "RESULT PERCENT MIB WATTS PID...". Calls
 * about it give that result, or hang while it is -1. A percent of -1 is unsupported, as under MIG.
 */
typedef struct {
    long result, percent, mib, watts, pids[MOST_PIDS];
    unsigned pid_count;
} State;

static State read_state(const Device *device)
{
    char path[PATH_MAX];
    char line[BUFSIZ] = "3";
    snprintf(path, sizeof path, "%s/%s", getenv("FAKE_STATE") ? getenv("FAKE_STATE") : "",
             device->uuid);
    FILE *file = fopen(path, "r");
    if (file && !fgets(line, sizeof line, file))
        abort();
    if (file)
        fclose(file);
    char *at = line;
    State state = {0};
    long *const figures[] = {&state.result, &state.percent, &state.mib, &state.watts};
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++)
        *figures[i] = strtol(at, &at, 10);
    while (state.pid_count < MOST_PIDS && (state.pids[state.pid_count] = strtol(at, &at, 10)))
        state.pid_count++;
    return state;
}

static State await_state(const Device *device)
{
    State state;
    while ((state = read_state(device)).result < 0)
        usleep(10000);
    return state;
}

int nvmlDeviceGetUtilizationRates(const Device *device, unsigned *rates)
{
    State state = await_state(device);
    rates[0] = rates[1] = state.percent < 0 ? 0 : state.percent;
    return state.percent < 0 ? UNSUPPORTED : (int)state.result;
}

int nvmlDeviceGetMemoryInfo_v2(const Device *device, uint64_t *memory)
{
    State state = await_state(device);
    if ((uint32_t)memory[0] != 0x02000028)
        abort();
    memory[1] = UINT64_C(48) << 30;
    memory[4] = (uint64_t)state.mib << 20;
    return (int)state.result;
}

/* By the daemon's clock, which tests move. */
int nvmlDeviceGetTotalEnergyConsumption(const Device *device, uint64_t *millijoules)
{
    State state = await_state(device);
    struct timespec now;
    struct stat offset = {0};
    clock_gettime(CLOCK_BOOTTIME, &now);
    const char *clock = getenv("FATIA_TEST_CLOCK");
    if (clock)
        stat(clock, &offset);
    *millijoules = state.watts * ((now.tv_sec + offset.st_size) * 1000 + now.tv_nsec / 1000000);
    return state.watts ? (int)state.result : UNSUPPORTED;
}

int nvmlDeviceGetComputeRunningProcesses_v2(const Device *device, unsigned *count,
                                            unsigned (*rows)[6])
{
    State state = await_state(device);
    int result = *count < state.pid_count ? TOO_SMALL : (int)state.result;
    *count = state.pid_count;
    for (unsigned i = 0; result == SUCCESS && i < state.pid_count; i++)
        rows[i][0] = state.pids[i];
    return result;
}
