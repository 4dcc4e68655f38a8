/* show_cluster.h - "scontrol show" for nodes, partitions and the configuration.
 *
 * Each returns the exit status. `name` may be NULL, for all. */
#pragma once

#include <stdbool.h>

int show_nodes(const char *name, bool on_one_line);
int show_partitions(const char *name, bool on_one_line);
int show_config(void);
