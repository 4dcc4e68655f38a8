/* reservation.h - what the handlers of reservations have in common. */
#pragma once

#include "daemon/handlers/handler.h"
#include "reservations/rules.h"

json_t *days_to_json(Days days);

/* Says what is reserved, for whom and when. Ask caller_sees_reservation first. */
json_t *reservation_to_json(const Policy *policy, const Reservation *reservation, Instant now);

/* Returns "2 GPUs, 64 CPUs, 170G of memory on gpu1, for vision, 2031-06-01 to 2031-06-30". */
char *reservation_describe(const Policy *policy, const Reservation *reservation, Period period);

/* Whether Slurm has what was decided: the reservation up to its end, and after that nothing. */
bool reservation_is_in_slurm(const Reservation *reservation, Instant now);

/* Fails with the state of the reservation, and then `advice`. */
bool reservation_refuse(const Context *ctx, const Reservation *reservation, const char *advice,
                        GError **error);

bool reservation_check_approver(const Context *ctx, const Reservation *reservation, GError **error);
bool reservation_check_holder(const Context *ctx, const Reservation *reservation, GError **error);
bool reservation_check_open(const Context *ctx, const Reservation *reservation, GError **error);

/* Fails if Slurm would refuse it, because it cannot reserve part of a node across maintenance. */
bool reservation_check_maintenance(const Context *ctx, const Reservation *reservation,
                                   GError **error);

/* Puts a reservation into the report, with its approvals, its warnings, what the caller may do to
 * it and, if asked, its use. Ask caller_sees_reservation_details first. */
void reservation_show(Context *ctx, const Reservation *reservation, bool with_use);

/* Takes ownership of a reply that has waited for Slurm, and returns the one to send. That is an
 * error if Slurm refused reservation `id`. If `id` is 0, the reply is returned as it is. */
Message *reservation_confirm(Daemon *daemon, const Caller *caller, int64_t id, Message *reply);
