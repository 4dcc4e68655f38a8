/* A stand-in for libnvidia-ml.so.1. FAKE_GPUS lists "UUID=model" with ";" between, where a model
 * that is a number is the error that the GPU gives. Without the variable there is no driver.
 * FAKE_MINORS and FAKE_NEAR_CPUS have a digit for each GPU.
 *
 * The folder FAKE_STATE has what changes while a program runs:
 *
 *   init         the result of starting the library; it hangs while that is -1
 *   leak         is opened once each time the library is loaded, and never closed
 *   UUID         "RESULT PERCENT MIB WATTS PID..."; see State
 *   UUID.handle  the result of finding the GPU; it hangs while that is -1
 *   UUID.absent  if not 0, the library does not list the GPU when it starts
 *   UUID.mig, UUID.recovery, UUID.remapping  the MIG mode, the recovery action, a failed remapping
 *   UUID.xids    a line for each Xid; those from before a caller registers are not delivered */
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
    TIMEOUT = 10,
    MAX_LOG_GPUS = 16,
    MAX_PIDS = 100
};

typedef struct {
    char uuid[96], model[96];
    unsigned place; /* in FAKE_GPUS */
} Device;

static Device devices[MAX_LOG_GPUS];
static unsigned device_count;

static FILE *open_state(const char *name, const char *suffix)
{
    char path[PATH_MAX];
    const char *folder = getenv("FAKE_STATE");
    snprintf(path, sizeof path, "%s/%s%s", folder ? folder : "", name, suffix);
    return folder ? fopen(path, "re") : NULL;
}

/* It leaves `line` alone if there is no such file. */
static void read_line(const char *name, const char *suffix, char line[BUFSIZ])
{
    FILE *file = open_state(name, suffix);
    if (file && !fgets(line, BUFSIZ, file))
        abort();
    if (file)
        fclose(file);
}

static int await_number(const char *name, const char *suffix)
{
    for (;; usleep(10000)) {
        char line[BUFSIZ] = "0";
        read_line(name, suffix, line);
        if (*line != '-')
            return (int)strtol(line, NULL, 10);
    }
}

int nvmlInit_v2(void)
{
    static FILE *leak; /* as driver 580 does with an eventfd */
    if (!leak)
        leak = open_state("leak", "");
    const char *next = getenv("FAKE_GPUS");
    int result = next ? await_number("init", "") : NO_DRIVER;
    device_count = 0;
    for (unsigned place = 0; result == SUCCESS && place < MAX_LOG_GPUS && *next; place++) {
        Device *device = &devices[device_count];
        int used = 0;
        sscanf(next, "%95[^=]=%95[^;]%n", device->uuid, device->model, &used);
        next += used + (next[used] == ';');
        device->place = place;
        device_count += !await_number(device->uuid, ".absent");
    }
    return result;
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
    int result = (int)strtol(devices[index].model, NULL, 10);
    return result ? result : await_number(devices[index].uuid, ".handle");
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
    return digits ? (unsigned)(digits[device->place] - '0') : fallback;
}

int nvmlDeviceGetMinorNumber(const Device *device, unsigned *minor)
{
    *minor = digit_for(device, "FAKE_MINORS", device->place);
    return SUCCESS;
}

int nvmlDeviceGetCpuAffinity(const Device *device, unsigned words, unsigned long *cpus)
{
    *cpus = 1UL << digit_for(device, "FAKE_NEAR_CPUS", 0);
    return SUCCESS;
}

/* Calls about a GPU give `result`, or hang while it is -1. A percent of -1 is unsupported, as under
 * MIG. A negative pid is a graphics process. The processes share the memory equally. */
typedef struct {
    long result, percent, mib, watts, pids[MAX_PIDS];
    unsigned pid_count;
} State;

static State read_state(const Device *device)
{
    char line[BUFSIZ] = "3";
    read_line(device->uuid, "", line);
    char *at = line;
    State state = {0};
    long *const values[] = {&state.result, &state.percent, &state.mib, &state.watts};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        *values[i] = strtol(at, &at, 10);
    while (state.pid_count < MAX_PIDS && (state.pids[state.pid_count] = strtol(at, &at, 10)))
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

typedef struct {
    unsigned pid;
    uint64_t memory;
    unsigned instances[2];
} Process;

static int list_processes(const Device *device, long sign, unsigned *count, Process *rows)
{
    State state = await_state(device);
    unsigned capacity = *count;
    *count = 0;
    for (unsigned i = 0; i < state.pid_count; i++)
        if (state.pids[i] * sign > 0 && ++*count <= capacity)
            rows[*count - 1] =
                (Process){state.pids[i] * sign, ((uint64_t)state.mib << 20) / state.pid_count};
    return *count > capacity ? TOO_SMALL : (int)state.result;
}

int nvmlDeviceGetComputeRunningProcesses_v2(const Device *device, unsigned *count, Process *rows)
{
    return list_processes(device, 1, count, rows);
}

int nvmlDeviceGetGraphicsRunningProcesses_v2(const Device *device, unsigned *count, Process *rows)
{
    return list_processes(device, -1, count, rows);
}

int nvmlDeviceGetMigMode(const Device *device, unsigned *current, unsigned *pending)
{
    *current = *pending = await_number(device->uuid, ".mig");
    return SUCCESS;
}

typedef struct {
    unsigned id, scope;
    int64_t timestamp, latency;
    int type, result;
    uint64_t value;
} Field;

int nvmlDeviceGetFieldValues(const Device *device, int count, Field *fields)
{
    for (Field *field = fields; field < fields + count; field++) {
        field->result = field->id == 230 ? SUCCESS : UNSUPPORTED;
        field->value = await_number(device->uuid, ".recovery");
    }
    return SUCCESS;
}

int nvmlDeviceGetRemappedRows(const Device *device, unsigned *corrected, unsigned *uncorrected,
                              unsigned *is_pending, unsigned *has_failed)
{
    *corrected = *uncorrected = *is_pending = 1;
    *has_failed = await_number(device->uuid, ".remapping");
    return SUCCESS;
}

typedef struct {
    Device *device;
    FILE *xids;
} EventSet;

typedef struct {
    Device *device;
    uint64_t type, data;
    unsigned instances[2];
} Event;

int nvmlEventSetCreate(EventSet **set)
{
    *set = calloc(1, sizeof **set);
    return SUCCESS;
}

int nvmlDeviceRegisterEvents(Device *device, uint64_t types, EventSet *set)
{
    *set = (EventSet){device, types == 0x8 ? open_state(device->uuid, ".xids") : NULL};
    return set->xids && fseek(set->xids, 0, SEEK_END) == 0 ? SUCCESS : UNSUPPORTED;
}

int nvmlEventSetWait_v2(EventSet *set, Event *event, unsigned milliseconds)
{
    char line[BUFSIZ];
    clearerr(set->xids);
    if (!fgets(line, sizeof line, set->xids))
        return TIMEOUT;
    *event = (Event){set->device, 0x8, strtoul(line, NULL, 10)};
    return SUCCESS;
}

int nvmlEventSetFree(EventSet *set)
{
    if (set->xids)
        fclose(set->xids);
    free(set);
    return SUCCESS;
}
