/* reservations.h - the reservations that Slurm has, and which of them Fatia made.
 *
 * A reservation of Fatia's is named by its id, or "fatia-ID" if a reservation made by hand has that
 * name. Slurm 22.05 has no field for a mark, so one counts as Fatia's only if its flags, nodes and
 * dates agree with the decision too. Every other one is external: it is counted and shown, but
 * never changed. */
#pragma once

#include "model/decisions.h"
#include "slurmctl/config.h"

/* Holders' jobs use it without naming it, and may reach beyond it and outlast it. */
#define HOLDERS_FLAGS "MAGNETIC,FLEX,IGNORE_JOBS,NO_HOLD_JOBS_AFTER"
#define MAINTENANCE_FLAGS "MAINT,IGNORE_JOBS"

/* Adds the reservations from slurm_show to a configuration that has its settings, nodes and users.
 */
void config_add_reservations(json_t *config, const json_t *shown);

/* Returns an item for each reservation, by name; NULL if they have not been read. */
json_t *config_reservations(const json_t *config);

/* Returns the reservation's name in Slurm, which belongs to `listed`, or NULL. */
const char *slurm_find_reservation(const json_t *listed, const Reservation *reservation,
                                   GTimeZone *zone);

/* Returns a name for the reservation that Slurm does not use yet, or NULL if both are taken. */
char *slurm_name_reservation(const json_t *listed, const Reservation *reservation);

/* Fills in `slurm` for each of the decisions' reservations, corrects their parts to what Slurm
 * holds, and appends the external ones. `listed` may be NULL. */
void slurm_merge_reservations(Decisions *decisions, const json_t *listed, const Policy *policy);

/* Returns the reservation that Slurm means by `name`, among merged decisions, or NULL. */
const Reservation *slurm_reservation_named(const Decisions *decisions, const char *name);
