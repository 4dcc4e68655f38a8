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

/* Leaves links in the run's `folder`. Call sandbox_remove even after a failure. */
bool sandbox_create(Sandbox *sandbox, const Launch *launch, int folder, GError **error);

/* Takes over what those links lead to. */
void sandbox_recover(Sandbox *sandbox, int folder);

/* Like fork, with the child inside. */
pid_t sandbox_fork(const Sandbox *sandbox);

void sandbox_signal(const Sandbox *sandbox, int signal);
bool sandbox_is_occupied(const Sandbox *sandbox);

/* The pid_t of each, parents before their children. */
GArray *sandbox_processes(const Sandbox *sandbox);

/* Puts stray threads back on the job's cores, unless the kernel holds them there. */
void sandbox_pin(const Sandbox *sandbox, const GArray *pids);

/* Whether the kernel has killed the job for its memory. */
bool sandbox_ran_out_of_memory(const Sandbox *sandbox);

/* Whether the kernel has refused the job a process or thread. */
bool sandbox_ran_out_of_tasks(const Sandbox *sandbox);

/* The bytes of shared memory and of files in a tmpfs that the job is charged for, or UNCOUNTED. */
int64_t sandbox_shared_memory(const Sandbox *sandbox);

/* Once it is empty. Removes the TMPDIR only if that is empty too. */
void sandbox_remove(Sandbox *sandbox);
