/* gauge.h - asking NVML what a GPU is doing. Any call may hang for ever, so make it on a thread
 * that nothing waits for. */
#pragma once

#include "model/use.h"

typedef struct {
    GpuReading reading;
    bool has_answered, has_vanished; /* neither: there is no telling */
    GArray *pids;                    /* of the processes that compute on it */
} Gauging;

/* `index` is where to look first. The caller frees `pids`. */
Gauging gauge_read(const char *uuid, unsigned index);
