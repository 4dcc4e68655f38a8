/* reservation_json.h - reservations as JSON. */
#pragma once

#include "daemon/handlers/handler.h"
#include "reservations/rules.h"

json_t *days_to_json(Days days);

/* Says what it is, for whom and when. Ask caller_sees_reservation first. */
json_t *reservation_to_json(const Policy *policy, const Reservation *reservation, Instant now);

/* Adds its approvals, its warnings and, if asked, its use. Ask caller_sees_reservation_details
 * first. */
json_t *reservation_details_to_json(const Context *ctx, const Reservation *reservation,
                                    bool with_use);

json_t *reservation_warnings_to_json(const Context *ctx, const Reservation *reservation);

/* Whether Slurm has what was decided: the reservation up to its end, and after that nothing. */
bool reservation_is_in_slurm(const Reservation *reservation, Instant now);

/* Fails if Slurm would refuse to make it: a part of a node cannot be reserved across maintenance.
 */
bool reservation_check_maintenance(const Context *ctx, const Reservation *reservation,
                                   GError **error);

/* "2 GPUs, 64 CPUs, 170G of memory on gpu1, for vision, 2031-06-01 to 2031-06-30". */
char *reservation_describe(const Policy *policy, const Reservation *reservation, Period period);
