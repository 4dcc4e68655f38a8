/* decisions.h - what people have decided beside the policy file: grants, top-ups, yearly shares and
 * reservations. Like a policy, they do not change while a scheduler uses them.
 *
 * The values of the enum here are stored: add to its end only. */
#pragma once

#include "base/calendar.h"
#include "model/reservation.h"

typedef enum {
    GRANT_REQUESTED,
    GRANT_GRANTED,
    GRANT_EXPIRED, /* comes with time, and is never stored */
    GRANT_DENIED,
    GRANT_REVOKED,
    GRANT_REPLACED, /* by a later one */
} GrantState;

/* A user's right to a QoS that needs one. */
typedef struct {
    int64_t id;
    GrantState decided;
    char *user, *qos;
    Date until; /* its last day; 0: none */
    Instant asked_at, decided_at;
    char *reason;            /* the user's */
    char *decided_by, *note; /* the admin, and their reason */
} Grant;

/* The yearly shares of siblings add up to at least this, so that one share is at most 0.01%. */
enum { MIN_SHARES = 10000 };

/* One account's line in the shares of a year, with its calculation. Each fraction is among
 * the accounts of the same parent. */
typedef struct {
    int64_t year;
    Instant approved_at; /* 0 while it is a proposal */
    char *approved_by;
    Date starts;

    char *account, *parent;
    bool is_project;
    struct {
        double staff, past_usage, funded_hardware;
    } amount, fraction, weight;
    double current, blend;
    double adjusted; /* an admin's value in place of the blend; negative if there is none */
    int64_t shares;
} YearlyShare;

/* GPU-hours that were added to a user's quota, or that the user has used of it. */
typedef struct {
    char *user;
    double gpu_hours;
} UserHours;

/* A line of the audit trail. */
typedef struct {
    int64_t id;
    Instant time;
    char *actor, *action, *subject, *detail, *reason;
    char *concerns; /* the user who may read it, beside the admins and the actor; NULL: anyone */
} AuditEntry;

/* Each list is in the order that its records were made. */
typedef struct {
    GPtrArray *grants, *top_ups, *yearly_shares, *reservations;
} Decisions;

extern const Field grant_fields[], yearly_share_fields[], user_hours_fields[], audit_fields[];

Decisions *decisions_create(void);
void decisions_destroy(Decisions *decisions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decisions, decisions_destroy)

/* Serializes the decisions for another process. */
void decisions_write(GByteArray *out, const Decisions *decisions);

/* Reads what decisions_write wrote; NULL if it is malformed. */
Decisions *decisions_read(Cursor in, GError **error);

GrantState grant_state(const Grant *grant, Date today);
const char *grant_state_name(GrantState state);

/* Returns the user's latest grant of the QoS that is in `state`, or NULL. */
Grant *decisions_grant(const Decisions *decisions, const char *user, const char *qos,
                       GrantState state, Date today);

double decisions_top_up(const Decisions *decisions, const char *user);

/* Returns the lines that are in force on `day`: the last approval for the latest year that has
 * begun. The array does not own them. */
GPtrArray *decisions_yearly_shares(const Decisions *decisions, Date day);

/* Returns the reservation whose reservation_label is `name`, or NULL. */
Reservation *decisions_reservation(const Decisions *decisions, const char *name);

/* Returns the number of reservations that are not external. */
guint decisions_own_reservations(const Decisions *decisions);

RECORD_DEFINE_DESTROY(Grant, grant_destroy, grant_fields)
RECORD_DEFINE_DESTROY(YearlyShare, yearly_share_destroy, yearly_share_fields)
RECORD_DEFINE_DESTROY(UserHours, user_hours_destroy, user_hours_fields)
