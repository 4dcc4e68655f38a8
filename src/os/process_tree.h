/* process_tree.h - finding, measuring and signalling processes through /proc. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns the pid_t of each living descendant of `root`. It leaves out the set `spared`, which may
 * be NULL, and its descendants. `root` should be a subreaper, so that a process cannot leave the
 * tree by forking twice. A process that is forked during the call needs another call. */
GArray *process_tree_list(pid_t root, GHashTable *spared);

/* Lists the descendants of `root` without reading all of /proc. It includes zombies, and may miss a
 * process whose sibling is exiting, so use it for measuring and not for signals. */
GArray *process_tree_list_fast(pid_t root);

/* Signals descendants of `root` by process group, which also reaches a child in mid-fork. */
void process_list_signal(const GArray *pids, pid_t root, int signal);

/* Signals the processes that process_tree_list finds, and returns their number. */
int process_tree_signal(pid_t root, int signal, GHashTable *spared);

/* Reads /proc/PID/`file`; NULL if the process has exited or is hidden. */
char *process_read(pid_t pid, const char *file);

/* Returns the number after `key` in /proc/PID/`file`, such as "VmRSS:" in "status", or 0. */
int64_t process_value(pid_t pid, const char *file, const char *key);

/* Returns the CPU time of a process and of the children that it has reaped, in microseconds. */
int64_t process_cpu_time(pid_t pid);
