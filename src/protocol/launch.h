/* launch.h - what the daemon asks of the launcher, and of a job's monitor. */
#pragma once

#include "protocol/spool.h"

/* Slurm's mark, in place of a signal, for a job that could not be started. */
#define LAUNCH_FAILED_SIGNAL 53

/* The descriptors that the launcher is started with. */
enum {
    LAUNCHER_DAEMON_FD = 3,
    LAUNCHER_SPOOL_FD,
    LAUNCHER_LOCK_FD,
    LAUNCHER_HELPERS_FD,
    LAUNCHER_FD_END
};

/* Sets of CPUs and of GPUs are as in base/idset.h, in the kernel's numbers: a GPU is the N of
 * /dev/nvidiaN. */

/* With a Payload, all that a monitor needs. */
typedef struct {
    RunName run;
    JobKind kind;
    uid_t uid;
    gid_t gid;
    char *user;
    Duration time_limit, kill_wait;
    EarlySignal early_signal;
    Resources size;
    char *cpus, *gpus;
    char **variables; /* for environment_overlay */
    char *node, *timezone, *tmp_dir;
    char *script_path, *work_dir, *input, *output, *errors;
    char *notice; /* for the top of its log */
} Launch;

/* The GPUs that only jobs may open. */
typedef struct {
    char *gpus;
    char **exempt; /* the users who may open them too, by name or uid */
} Fence;

/* What the kernel does for the launcher. A fault is NULL where all is well. */
typedef struct {
    char *cgroup, *cgroup_fault; /* the folder that the jobs' cgroups are made in */
    bool has_scope;              /* systemd lent that folder */
    bool limits_memory, limits_cpus;
    int64_t max_tasks; /* processes and threads of each job; 0: no limit */
    char *gpus;        /* those that have a device file */
    char *filter_fault, *fence_fault;
    char **exempt_users, **unknown_exempt_users; /* of the fence */
} KernelFeatures;

/* For a monitor. It passes over a part that is zero, and may be told the first two again. */
typedef struct {
    StopReason stop;
    Duration time_limit;
    unsigned signal;
    SignalTarget target;
    int64_t step; /* the only one that gets the signal, or NO_STEP */
} MonitorCommand;

/* A line for a running job's log. */
typedef struct {
    char *text;
} Notice;

extern const Field launch_fields[], fence_fields[], kernel_features_fields[],
    monitor_command_fields[], notice_fields[];

void launch_clear(Launch *launch);
void kernel_features_clear(KernelFeatures *features);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Launch, launch_clear)
