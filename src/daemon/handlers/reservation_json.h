/* reservation_json.h - reservations as JSON. */
#pragma once

#include "daemon/handlers/handler.h"

/* What it is, for whom and when. */
json_t *reservation_to_json(const Policy *policy, const Reservation *reservation, Instant now);

/* With its approvals, its warnings and, if asked, its use. */
json_t *reservation_details_to_json(const Context *ctx, const Reservation *reservation,
                                    bool with_use);

/* Fails if Slurm would refuse to make it: a part of a node cannot be reserved across maintenance.
 */
bool reservation_check_maintenance(const Context *ctx, const Reservation *reservation,
                                   GError **error);

/* "2 GPUs, 64 CPUs, 170G of memory on gpu1, for vision, 2031-06-01 to 2031-06-30". */
char *reservation_describe(const Policy *policy, const Reservation *reservation, Period period);
