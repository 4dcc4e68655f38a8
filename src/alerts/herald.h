/* herald.h - raising an alert: once for each cause, to the right inboxes and outlets, and folded
 * into a digest when there are many alike.
 *
 * It only writes to the store's open transaction, so an alert is on disk together with what caused
 * it. Sending is the courier's business. */
#pragma once

#include "base/each.h"
#include "base/phrase.h"
#include "policy/policy.h"
#include "store/alerts.h"

typedef struct {
    Store *store;
    const Policy *policy;
    const char *keeper; /* the admin that the policy need not name: root, or whoever runs fatiad */
    Instant now;
    Phrases *phrases;
} Herald;

void herald_clear(Herald *herald);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Herald, herald_clear)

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
} Draft;

/* False if its cause has been told already. */
bool herald_raise(const Herald *herald, const Draft *draft);

#define say(herald, ...) phrase((herald)->phrases, __VA_ARGS__)

/* People's own words, cut to a length that suits a title. */
const char *herald_excerpt(const Herald *herald, const char *text);

/* "Job 7_2 (train)". */
const char *herald_name_job(const Herald *herald, const Job *job);

/* "tasks of array 7 (train)" or "jobs", with `verb` after it. */
const char *herald_name_jobs(const Herald *herald, const Job *job, const char *verb);

const char *herald_time(const Herald *herald, Instant time);
const char *herald_date(const Herald *herald, Date date);
