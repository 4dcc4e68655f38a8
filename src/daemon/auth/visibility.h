/* visibility.h - which reservations a caller may see under Slurm's PrivateData.
 *
 * policy/privacy.h answers the same for jobs, users, accounts and nodes. */
#pragma once

#include "daemon/daemon.h"

/* Slurm shows a reservation to those who can use it. Fatia also shows it to its requester, and to
 * the managers of its group. */
bool caller_sees_reservation(const Daemon *daemon, const Caller *caller,
                             const Reservation *reservation);

/* The commands of `fatia reservation` also show it to the managers who must approve it. */
bool caller_sees_reservation_details(const Daemon *daemon, const Caller *caller,
                                     const Reservation *reservation);

/* Its use tells about its holders' jobs, so that is private even where reservations are not. */
bool caller_sees_reservation_use(const Daemon *daemon, const Caller *caller,
                                 const Reservation *reservation);
