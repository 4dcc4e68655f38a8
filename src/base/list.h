/* list.h - lists with commas between their items, as Slurm writes them. A list may be NULL. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Adds the items that are not empty. */
void list_add(char ***list, const char *items);

/* Likewise, and takes over `more`. */
void list_extend(char ***list, char **more);
