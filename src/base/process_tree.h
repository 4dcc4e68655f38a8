/* process_tree.h - signalling everything that descends from this process. */
#pragma once

#include <glib.h>

/* Signals each descendant, except the pids in the set `spared` (or NULL) and what descends from
 * them, and returns how many were alive. The caller should be a subreaper, so that a process
 * cannot leave the tree by forking twice; one that forks meanwhile needs another call. */
int process_tree_signal(int signal, GHashTable *spared);
