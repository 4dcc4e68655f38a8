/* reservation.h - hardware that is set aside for some people for a period, or for maintenance.
 *
 * The values of the enum here are stored: add to its end only. */
#pragma once

#include "base/duration.h"
#include "base/record.h"
#include "model/machine.h"

typedef enum {
    RESERVATION_REQUESTED,
    RESERVATION_APPROVED,
    RESERVATION_ACTIVE, /* ACTIVE and ENDED come with time, and are never stored */
    RESERVATION_ENDED,
    RESERVATION_RELEASED,
    RESERVATION_REVOKED,
    RESERVATION_REJECTED,
} ReservationState;

/* Hardware on one node. A reservation holds the sum of its parts. */
typedef struct {
    int64_t reservation;
    char *node;
    char **funders; /* NULL for what nobody funded: memory, and any further CPUs */
    char *gpu_type;
    Resources size;
} ReservedPart;

/* A period includes `from`, and excludes `until`. */
typedef struct {
    Instant from, until;
} Period;

/* A request or a renewal: when it was made, and who has approved it in which role. A role is an
 * account whose manager is needed, or ADMIN_ROLE. */
typedef struct {
    Instant asked_at;
    char **roles, **approvers;
} Approval;

/* How a reservation of Slurm's repeats. A floating one is always the same time ahead. */
typedef enum {
    RECURS_NEVER,
    RECURS_HOURLY,
    RECURS_DAILY,
    RECURS_WEEKDAY,
    RECURS_WEEKEND,
    RECURS_WEEKLY,
    RECURS_FLOATING,
    RECURRENCE_COUNT,
} Recurrence;

/* What a cluster's Slurm has of a reservation. It is not stored. */
typedef struct {
    char *name; /* NULL if Slurm does not have it */
    Instant until;
    bool lacks_gpus;  /* Slurm does not hold the GPUs that were approved */
    bool is_external; /* Fatia did not make it, so its id is 0 */
    bool is_magnetic; /* an external one that its holders' jobs use without naming it */
    Recurrence recurrence;

    /* An external one may be only for the members of Unix groups, and for some QoS or partitions.
     * Each is NULL if it sets no such condition. */
    char **group_members, **qos, **partitions;
} SlurmReservation;

typedef struct {
    int64_t id;
    ReservationState decided;
    bool is_maintenance;
    char *requester, *group, *purpose, *notes;
    char **users, **accounts; /* its holders; in an external one, "-ana" means all but ana */

    /* The request is for `gpus` and `cpus` of each node. If both are 0, it is for whole nodes. */
    char **nodes;
    char *partition;
    int64_t gpus, cpus;
    GPtrArray *parts;

    Period period; /* with the renewals that were approved */
    int64_t renewals;
    Instant renewal_until;     /* of the one that awaits approval; or 0 */
    Approval request, renewal; /* an approved renewal becomes the request */

    Instant approved_at;
    Instant closed_at; /* by a release, a rejection, or the end of a revocation's notice */
    char *closed_by, *reason;

    SlurmReservation slurm;
} Reservation;

#define ADMIN_ROLE "root" /* which no account may be called */

extern const Field reservation_fields[], reserved_part_fields[];

Reservation *reservation_create(void);
void reservation_destroy(Reservation *reservation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reservation, reservation_destroy)
RECORD_DEFINE_DESTROY(ReservedPart, reserved_part_destroy, reserved_part_fields)

/* Returns when it holds its hardware; empty if it was never approved, or closed before it began. */
Period reservation_active_period(const Reservation *reservation);

/* Returns the first occurrence that ends after `time`, or an empty period. A floating reservation
 * never ends, since its start moves with the time. */
Period reservation_next_active_period(const Reservation *reservation, Instant time,
                                      GTimeZone *zone);

/* Returns a word such as "weekly"; NULL for RECURS_NEVER. */
const char *recurrence_name(Recurrence recurrence);

/* Returns the name that people and jobs use: the id, or an external reservation's name. An external
 * name that begins with a digit gets the prefix "slurm-". */
char *reservation_label(const Reservation *reservation);
bool reservation_has_label(const Reservation *reservation, const char *label);

/* Takes the memory out of a reservation of a part of a node, since Slurm reserves none. */
void reservation_drop_memory(Reservation *reservation);

/* Returns the period of the request or the renewal that awaits approval, or an empty period. */
Period reservation_pending(const Reservation *reservation, Instant now);

ReservationState reservation_state(const Reservation *reservation, Instant now);
const char *reservation_state_name(ReservationState state);

/* Returns what the reservation holds of `node`, or of all nodes for NULL. */
Resources reservation_size(const Reservation *reservation, const char *node);

/* Returns the renewal while one awaits approval, and otherwise the request. */
Approval *reservation_approval(const Reservation *reservation, Instant now);

/* Returns who approved in that role; NULL if nobody has yet. */
const char *approval_approver(const Approval *approval, const char *role);
void approval_clear(Approval *approval);

static inline bool period_is_empty(Period period)
{
    return period.from >= period.until;
}

static inline bool period_has(Period period, Instant instant)
{
    return period.from <= instant && instant < period.until;
}

static inline Period period_overlap(Period a, Period b)
{
    return (Period){MAX(a.from, b.from), MIN(a.until, b.until)};
}

static inline bool periods_meet(Period a, Period b)
{
    return !period_is_empty(period_overlap(a, b));
}
