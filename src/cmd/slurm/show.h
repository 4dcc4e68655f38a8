/* show.h - what "scontrol show" prints. A function with a result returns the exit status, and a
 * NULL `name` means all. */
#pragma once

#include "client/client.h"

/* Adds the details if it is given the daemon's `status` report, which may be NULL. */
void show_job(const JobRow *row, const json_t *status, bool on_one_line);

typedef enum { SHOW_NODES, SHOW_PARTITIONS, SHOW_RESERVATIONS } ShowEntity;

int show_entities(ShowEntity entity, const char *name, bool on_one_line);
int show_config(void);

/* Prints the table of "sinfo -T". */
int list_reservations(bool with_heading);
