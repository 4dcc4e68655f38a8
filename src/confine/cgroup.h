/* cgroup.h - the kernel's cgroup v2, by path. Each function that can fail sets errno. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns where the hierarchy is mounted, or NULL if it is not. */
const char *cgroup_mount(void);

bool cgroup_write(const char *cgroup, const char *file, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

char *cgroup_read(const char *cgroup, const char *file);

/* Returns the number after `key` in one of its files, such as "oom_kill " in "memory.events". */
int64_t cgroup_value(const char *cgroup, const char *file, const char *key);

/* Forks a child that is in the cgroup from its first instruction. */
pid_t cgroup_fork(const char *cgroup);

/* Returns the pid_t of each process in the cgroup. */
GArray *cgroup_processes(const char *cgroup);
