/* reservation_use.h - a reservation beside the jobs on its nodes. */
#pragma once

#include "daemon/daemon.h"

/* Each fraction is of its GPUs over a period, or of its CPUs if it has none. */
typedef struct {
    double gpu_hours, cpu_hours; /* that its holders' jobs had */
    double allocated;
    double busy;       /* as measured */
    double unmeasured; /* the part of `allocated` for which there is no telling */
} ReservationUse;

/* For a period that is past. False for maintenance, or if the store fails. */
bool reservation_use_in(const Daemon *daemon, const Reservation *reservation, Period period,
                        ReservationUse *use);

/* When the running jobs of others leave it room at the latest, if they may not by `start`; or 0. */
Instant reservation_cleared_by(const Daemon *daemon, const Reservation *reservation, Instant start);
