/* process_tree.h - finding, measuring and signalling processes through /proc. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

/* The pid_t of each living descendant of `root`, except those in the set `spared` (or NULL) and
 * what descends from them. `root` should be a subreaper, so that a process cannot leave the tree
 * by forking twice; one that forks meanwhile needs another call. */
GArray *process_tree_list(pid_t root, GHashTable *spared);

/* The same, at a cost that follows the tree and not the machine. It has zombies too, and may miss
 * a process whose sibling is exiting, so it is for measuring and not for signals. */
GArray *process_tree_list_fast(pid_t root);

/* Signals descendants of `root` by process group, which also reaches a child that is being born. */
void process_list_signal(const GArray *pids, pid_t root, int signal);

/* Lists and signals, and returns how many were listed. */
int process_tree_signal(pid_t root, int signal, GHashTable *spared);

/* /proc/PID/`file`; NULL if the process has gone, or is hidden. */
char *process_read(pid_t pid, const char *file);

/* The number after `key` in /proc/PID/`file`, such as "VmRSS:" in "status"; 0 if there is none. */
int64_t process_value(pid_t pid, const char *file, const char *key);

/* The CPU time of a process and of the children that it has collected, in microseconds. */
int64_t process_cpu_time(pid_t pid);
