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

/* A Launch and a Payload are all that a monitor needs. */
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

/* What the kernel can enforce for the launcher. Each fault is NULL if that feature works. */
typedef struct {
    char *cgroup, *cgroup_fault; /* the folder that the jobs' cgroups are made in */
    bool has_scope;              /* systemd delegated that folder */
    bool limits_memory, limits_cpus;
    int64_t max_tasks; /* processes and threads of each job; 0: no limit */
    char *gpus;        /* those that have a device file */
    char *filter_fault, *fence_fault;
    char **exempt_users, **unknown_exempt_users; /* of the fence */
} KernelFeatures;

/* A monitor ignores each member that is zero. It is safe to send `stop` and `time_limit` again. */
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

RECORD_DEFINE_CLEAR(Launch, launch_clear, launch_fields)
RECORD_DEFINE_CLEAR(KernelFeatures, kernel_features_clear, kernel_features_fields)
