/* reservation_use.h - a reservation beside the jobs on its nodes. */
#pragma once

#include "daemon/desk/desk.h"

/* How much of it its holders' jobs have had so far. null before it begins, or if the store fails.
 */
json_t *reservation_use(const Desk *desk, const Reservation *reservation);

/* When the running jobs of others leave it room at the latest, if they may not by `start`; or 0. */
Instant reservation_cleared_by(const Desk *desk, const Reservation *reservation, Instant start);
