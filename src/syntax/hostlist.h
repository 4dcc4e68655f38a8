/* hostlist.h - Slurm's short way of naming nodes: "gpu[01-04,7],cpu1". */
#pragma once

#include <glib.h>

/* Returns the names in order; NULL if the list is malformed or has over 65,536 names. */
GPtrArray *hostlist_expand(const char *list, GError **error);

/* Appends the expanded names. A malformed list is appended unexpanded, and so matches no node. */
void hostlist_add(char ***names, const char *list);
