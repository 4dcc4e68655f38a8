/* sandbox.h - what one job is held in: its cgroup, cores, memory, GPUs and TMPDIR.
 *
 * What the kernel does not enforce, the monitor does. Without a cgroup, the job's processes are the
 * descendants of the caller, which must be a subreaper. */
#pragma once

#include "confine/host.h"

#include <sched.h>

enum { CPU_SETS = 8 }; /* of 1024 each: as many CPUs as Linux allows */

typedef struct {
    const HostFeatures *host;
    char *cgroup, *tmp; /* either may be NULL */
    int64_t memory;
    cpu_set_t cpus[CPU_SETS];
} Sandbox;

/* Creates the sandbox, with links to it in `folder`. Call sandbox_remove even after a failure. */
bool sandbox_create(Sandbox *sandbox, const Launch *launch, int folder, GError **error);

/* Takes ownership of the cgroup and the TMPDIR that a run's `folder` links to. */
void sandbox_recover(Sandbox *sandbox, int folder);

/* Forks a child inside the sandbox. */
pid_t sandbox_fork(const Sandbox *sandbox);

void sandbox_signal(const Sandbox *sandbox, int signal);
bool sandbox_is_occupied(const Sandbox *sandbox);

/* Returns the pid_t of each process, parents before their children. */
GArray *sandbox_processes(const Sandbox *sandbox);

/* Puts stray threads back on the job's cores, unless the kernel holds them there. */
void sandbox_pin(const Sandbox *sandbox, const GArray *pids);

/* Whether the kernel has killed the job for its memory. */
bool sandbox_ran_out_of_memory(const Sandbox *sandbox);

/* Whether the kernel has refused the job a process or thread. */
bool sandbox_ran_out_of_tasks(const Sandbox *sandbox);

/* Returns the bytes of shared memory and tmpfs files that the job is charged for, or UNCOUNTED. */
int64_t sandbox_shared_memory(const Sandbox *sandbox);

/* Removes a sandbox that has no processes left. Its TMPDIR is removed only if it is empty. */
void sandbox_remove(Sandbox *sandbox);
