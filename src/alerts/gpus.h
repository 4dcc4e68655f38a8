/* gpus.h - the alerts about GPUs that fail and come back. */
#pragma once

#include "alerts/alert.h"
#include "model/gpus.h"

/* To the admins. `reason` is a sentence about the GPU, without its full stop. */
void alert_gpu_withheld(const AlertContext *alerts, const Gpu *gpu, GpuCause cause,
                        const char *reason);
void alert_gpu_fails_jobs(const AlertContext *alerts, const Gpu *gpu, unsigned count,
                          int64_t last_job);
void alert_gpu_returned(const AlertContext *alerts, const Gpu *gpu);

/* Again each week that it lasts. */
void alert_hardware_fault(const AlertContext *alerts, const char *fault);

/* To the owner of the job that has the GPU, if the cause can harm that job. */
void alert_job_gpu_withheld(const AlertContext *alerts, const Job *job, GpuCause cause,
                            const char *reason);

/* Once for each run and Xid. `meaning` completes "That is ...". */
void alert_job_xid(const AlertContext *alerts, const Job *job, const Gpu *gpu, unsigned xid,
                   const char *meaning);
