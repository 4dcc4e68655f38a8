/* alert.h - raising an alert: once for each cause, to the right inboxes and channels, and folded
 * into a digest when there are many alike.
 *
 * It only writes to the store's open transaction, so an alert is on disk together with what caused
 * it. outbox.h sends it. */
#pragma once

#include "base/foreach.h"
#include "base/string_pool.h"
#include "policy/policy.h"
#include "store/alerts.h"

#include <math.h>

typedef struct {
    Store *store;
    const Policy *policy;
    const char *default_admin; /* an admin in every policy: root, or whoever runs fatiad */
    Instant now;
    StringPool *strings;
} AlertContext;

void alert_context_clear(AlertContext *alerts);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AlertContext, alert_context_clear)

/* A named value for a wording's sentences. It is left out if it is NULL, NAN or NEVER, and so is a
 * WITH_NONZERO of 0 or false. WITH_TIME takes an Instant or a Duration. */
typedef struct {
    const char *name, *text;
    double number;
} AlertValue;

// clang-format off
#define WITH_TEXT(name, text) {name, text, NAN}
#define WITH_NUMBER(name, number) {name, NULL, (double)(number)}
#define WITH_NONZERO(name, number) {name, NULL, (number) ? (double)(number) : NAN}
#define WITH_TIME(name, time) {name, NULL, (time) != NEVER ? (double)(time) / SECOND : NAN}
// clang-format on

enum { MAX_ALERT_VALUES = 20 };

typedef struct {
    const char *wording; /* a key of text/alert_text.c */
    AlertValue values[MAX_ALERT_VALUES];
    const char *kind; /* NULL for the kind that the wording's key begins with */

    /* An alert is raised only once for each cause. Causes are stored, so their spelling must not
     * change. An event needs none, since it happens only once. */
    const char *cause;

    const Job *job;   /* that it is about; its owner is a recipient, mailed at its --mail-user */
    const char *user; /* another recipient */
    const GPtrArray *people; /* the names of more recipients */
    bool to_admins;
    bool is_unmailed; /* it goes only to inboxes and the webhook */

    /* If the wording has a digest, this many alike are sent singly in an hour, and the rest join a
     * digest. Each array has digests of its own. */
    int singles;
} AlertSpec;

void alert_raise(const AlertContext *alerts, const AlertSpec *spec);

#define alert_printf(alerts, ...) pool_printf((alerts)->strings, __VA_ARGS__)

/* Cuts a user's text to a length that suits a title. NULL stays NULL. */
const char *alert_excerpt(const AlertContext *alerts, const char *text);

/* Returns "2031-06-30", or NULL for no date. */
const char *alert_date(const AlertContext *alerts, Date date);
