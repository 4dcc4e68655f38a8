/* alert.h - raising an alert: once for each cause, to the right inboxes and outlets, and folded
 * into a digest when there are many alike.
 *
 * It only writes to the store's open transaction, so an alert is on disk together with what caused
 * it. Sending is the courier's business. */
#pragma once

#include "base/foreach.h"
#include "base/string_pool.h"
#include "policy/policy.h"
#include "store/alerts.h"

typedef struct {
    Store *store;
    const Policy *policy;
    const char
        *default_admin; /* the admin that the policy need not name: root, or whoever runs fatiad */
    Instant now;
    StringPool *strings;
} AlertContext;

void alert_context_clear(AlertContext *alerts);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AlertContext, alert_context_clear)

typedef struct {
    const char *kind;
    const char *cause; /* nobody is told twice of one; NULL for an event, which comes only once */
    const char *title, *message;

    const char *user;        /* this, the next and the admins are all told, each if given */
    const GPtrArray *people; /* names */
    bool to_admins;
    const Job *job;   /* that it is about; its --mail-user takes the place of `user`'s address */
    bool is_unmailed; /* it goes only to inboxes and the webhook */

    /* With a plural, such as "jobs failed", those that follow the first `singles` of an hour go
     * into digests. Each array has digests of its own. */
    const char *plural;
    int singles;
} AlertSpec;

/* False if its cause has been told already. */
bool alert_raise(const AlertContext *alerts, const AlertSpec *spec);

#define alert_printf(alerts, ...) pool_printf((alerts)->strings, __VA_ARGS__)

/* People's own words, cut to a length that suits a title. */
const char *alert_excerpt(const AlertContext *alerts, const char *text);

/* "Job 7_2 (train)". */
const char *alert_name_job(const AlertContext *alerts, const Job *job);

/* "tasks of array 7 (train)" or "jobs", with `verb` after it. */
const char *alert_name_jobs(const AlertContext *alerts, const Job *job, const char *verb);

const char *alert_time(const AlertContext *alerts, Instant time);
const char *alert_date(const AlertContext *alerts, Date date);
