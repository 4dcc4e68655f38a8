/* cgroup_root.h - finding a place for the jobs' cgroups.
 *
 * Under systemd that is a delegated scope, into which the caller moves, so that its monitors and
 * their jobs outlive the daemon's service. Elsewhere it is the top of the hierarchy. */
#pragma once

#include "protocol/launch.h"

/* Fills in what `features` says of cgroups, memory, CPUs and tasks. */
void cgroup_root_find(KernelFeatures *features);

/* Makes a cgroup there, with a name that begins with `prefix`. NULL with errno set. */
char *cgroup_root_make_child(const char *home, const char *prefix);
