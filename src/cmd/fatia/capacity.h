/* capacity.h - demand against capacity, past and projected. */
#pragma once

#include "client/output.h"

/* `kind` is a report's object for GPUs or for CPUs, and `unit` says which. */
void print_capacity(Output *out, const json_t *kind, const char *unit);
