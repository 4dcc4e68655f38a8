/* allocate.h - finding a reservation its hardware, among what its group funded and nobody has
 * reserved.
 *
 * Only approved reservations hold anything, so two requests may want the same, and the first to be
 * approved gets it. A refusal names the nearest dates or amounts that would pass. */
#pragma once

#include "model/decisions.h"
#include "policy/policy.h"

/* A conflict's message begins with this, followed by the other reservation's label. */
#define RESERVATION_CONFLICT "it conflicts with reservation "

/* Gives a new request its parts. Its nodes, partition and group must exist. */
bool reservation_allocate(const Policy *policy, const Decisions *decisions, Reservation *request,
                          Instant now, GError **error);

/* Checks that its parts are still funded, and free in the period of its request or of a renewal. */
bool reservation_check_allocation(const Policy *policy, const Decisions *decisions,
                                  const Reservation *reservation, Period period, Instant now,
                                  GError **error);
