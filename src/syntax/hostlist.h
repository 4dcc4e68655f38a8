/* hostlist.h - Slurm's short way of naming nodes: "gpu[01-04,7],cpu1". */
#pragma once

#include <glib.h>

/* The names, in order; NULL if the list is malformed or has over 65,536. */
GPtrArray *hostlist_expand(const char *list, GError **error);

/* Like list_add. A malformed list goes in as it is, and so names no node. */
void hostlist_add(char ***names, const char *list);
