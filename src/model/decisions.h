/* decisions.h - what people have decided beside the policy file: grants, top-ups, yearly shares and
 * reservations. Like a policy it does not change while a scheduler has it.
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

/* Yearly shares add up to at least this among siblings, so that one is at most 0.01%. */
enum { MIN_SHARES = 10000 };

/* One account's line in the shares of a year, with the working behind it. Each fraction is among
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
    double adjusted; /* an admin's figure in place of the blend; negative if there is none */
    int64_t shares;
} YearlyShare;

/* GPU-hours that belong to a user: added to their quota, or used of it. */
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

/* With nothing decided. */
Decisions *decisions_create(void);
void decisions_destroy(Decisions *decisions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decisions, decisions_destroy)

/* For another process. The second returns NULL if it is malformed. */
void decisions_write(GByteArray *out, const Decisions *decisions);
Decisions *decisions_read(Cursor in, GError **error);

GrantState grant_state(const Grant *grant, Date today);
const char *grant_state_name(GrantState state);

/* The user's latest grant of the QoS that is in that state; or NULL. */
Grant *decisions_grant(const Decisions *decisions, const char *user, const char *qos,
                       GrantState state, Date today);

double decisions_top_up(const Decisions *decisions, const char *user);

/* The lines of the approval that is in force on that day: of the latest year that has begun, the
 * last to be approved. They are borrowed. */
GPtrArray *decisions_yearly_shares(const Decisions *decisions, Date day);

/* By its reservation_label; or NULL. */
Reservation *decisions_reservation(const Decisions *decisions, const char *name);

/* How many reservations are not external. */
guint decisions_own_reservations(const Decisions *decisions);

void grant_destroy(Grant *grant);
void yearly_share_destroy(YearlyShare *yearly_share);
void user_hours_destroy(UserHours *hours);
void audit_entry_destroy(AuditEntry *entry);
