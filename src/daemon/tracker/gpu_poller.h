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
    int card;       /* its place among the machine's GPUs */
    Duration asked; /* by clock_uptime */
    GpuInfo info;
} GpuResult;

/* The machine must outlast it, and keep its GPUs in their places. An answer wakes the loop. */
GpuPoller *gpu_poller_create(const Machine *machine);

/* Leaves behind a thread that hangs. */
void gpu_poller_destroy(GpuPoller *poller);

/* Does nothing while an earlier question is open. */
void gpu_poller_ask(GpuPoller *poller, int card);

bool gpu_poller_has_results(const GpuPoller *poller);

/* NULL if none comes within `timeout`, which is 0 on the running loop. One that was slow to come
 * has no reading. */
GpuResult *gpu_poller_take_result(GpuPoller *poller, Duration timeout);
void gpu_result_destroy(GpuResult *result);

/* For how long a call about it has hung; 0 if none does. Ask each second while any is open. */
Duration gpu_poller_silence(GpuPoller *poller, int card);
bool gpu_poller_is_asked(const GpuPoller *poller, int card);
