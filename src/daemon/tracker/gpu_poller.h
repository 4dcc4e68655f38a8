/* gpu_poller.h - reading the GPUs from the event loop, which never waits for an answer.
 *
 * The GPUs are read one after another. When a call hangs, the next one begins, so that a hung GPU
 * hides no other. That GPU is not asked again until it answers. */
#pragma once

#include "base/duration.h"
#include "hardware/gpu_info.h"
#include "model/machine.h"

typedef struct GpuPoller GpuPoller;

typedef struct {
    int index; /* among the machine's GPUs */
    const Gpu *gpu;
    Duration asked; /* by clock_uptime */
    GpuInfo info;
} GpuResult;

/* The machine must outlast the poller, and keep the order of its GPUs. A result wakes the loop. */
GpuPoller *gpu_poller_create(const Machine *machine);

/* Waits a moment for a call to NVML, and abandons a thread that hangs. */
void gpu_poller_destroy(GpuPoller *poller);

/* Queues a reading of a GPU, unless an earlier one has not been taken yet. */
void gpu_poller_ask(GpuPoller *poller, int index);

bool gpu_poller_has_results(const GpuPoller *poller);

/* Takes the next result, whose `info` the caller clears. Returns false if none comes within
 * `timeout`, which must be 0 on the running loop. A result that was slow to come has no sample. */
bool gpu_poller_take_result(GpuPoller *poller, Duration timeout, GpuResult *result);

/* Returns how long a call about the GPU has hung, or 0. Call it each second during a reading. */
Duration gpu_poller_silence(GpuPoller *poller, int index);
bool gpu_poller_is_asked(const GpuPoller *poller, int index);
