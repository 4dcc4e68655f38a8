/* capacity.h - demand against capacity, past and projected. */
#pragma once

#include "cli/page.h"

/* `kind` is a report's object for GPUs or for CPUs, and `unit` says which. */
void print_capacity(Page *page, const json_t *kind, const char *unit);
