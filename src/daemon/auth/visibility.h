/* visibility.h - which reservations a caller may see under Slurm's PrivateData.
 *
 * policy/privacy.h answers the same for jobs, users, accounts and nodes. */
#pragma once

#include "daemon/daemon.h"

/* Whether the caller may see a reservation. Slurm shows it to those who can use it. Fatia also
 * shows it to its requester, and to the managers of its group. */
bool caller_sees_reservation(const Daemon *daemon, const Caller *caller,
                             const Reservation *reservation);

/* Whether `fatia reservation` shows it to the caller. That includes those who must approve it. */
bool caller_sees_reservation_details(const Daemon *daemon, const Caller *caller,
                                     const Reservation *reservation);

/* Whether the caller may see its use. That shows the holders' jobs, so it can be private even where
 * reservations are not. */
bool caller_sees_reservation_use(const Daemon *daemon, const Caller *caller,
                                 const Reservation *reservation);
