/* reservation_use.h - a reservation beside the jobs on its nodes. */
#pragma once

#include "daemon/daemon.h"

/* Each fraction is of its GPUs over a period, or of its CPUs if it has none. */
typedef struct {
    double gpu_hours, cpu_hours; /* that its holders' jobs had */
    double allocated;
    double busy;       /* as measured */
    double unmeasured; /* the part of `allocated` that was not measured */
} ReservationUse;

/* Measures the use in a past period. Returns false for maintenance, or if the store fails. */
bool reservation_use_in(const Daemon *daemon, const Reservation *reservation, Period period,
                        ReservationUse *use);

/* Returns the time by which other people's running jobs will have left the reservation's hardware.
 * It is 0 if they are sure to have left it by `start`. */
Instant reservation_cleared_by(const Daemon *daemon, const Reservation *reservation, Instant start);
