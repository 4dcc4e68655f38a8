/* privacy.h - Slurm's PrivateData, and what it lets one reader see.
 *
 * The rules are JSON, so that they can be stored. A member is replaced, and never changed:
 *
 *   "controller", "accounts"  the value of PrivateData in slurm.conf, and in slurmdbd.conf
 *   "accounts_version"        the version of slurmdbd
 *   "slurm_user"              the name of SlurmUser
 *   "operators"               an object whose keys are the operators and administrators
 *   "coordinators"            for each user, an object whose keys are the accounts they coordinate
 *
 * Until both values of PrivateData are known, everything is private. */
#pragma once

#include "policy/policy.h"

typedef enum {
    PRIVATE_JOBS = 1 << 0,
    PRIVATE_USAGE = 1 << 1,
    PRIVATE_USERS = 1 << 2,
    PRIVATE_ACCOUNTS = 1 << 3,
    PRIVATE_RESERVATIONS = 1 << 4,
    PRIVATE_NODES = 1 << 5,
    PRIVATE_PARTITIONS = 1 << 6,
    PRIVATE_ALL = (1 << 7) - 1,
} PrivateKind;

/* Returns the PrivateKinds in a value like "jobs,usage", or all of them for NULL. */
unsigned privacy_parse(const char *value);

/* Returns an array of Slurm's words for these kinds. */
json_t *privacy_names(unsigned kinds);

/* Returns Slurm's words for these kinds, like "jobs, usage". */
char *privacy_describe(unsigned kinds);

/* Returns the kinds that either of Slurm's files makes private. */
unsigned privacy_kinds(const json_t *rules);

/* A reader from whom something is hidden. Each function takes NULL for one who sees everything. Any
 * thread may read it. */
typedef struct Viewer Viewer;

/* Returns NULL if nothing is hidden from that user. `live` says who is in which account, and `file`
 * says who manages it. */
Viewer *viewer_create(const json_t *rules, Policy *live, Policy *file, const char *name, uid_t uid);
Viewer *viewer_share(Viewer *viewer);
void viewer_release(Viewer *viewer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Viewer, viewer_release)

/* Returns the PrivateKinds that limit this reader. */
unsigned viewer_hidden(const Viewer *viewer);

/* Whether any of these PrivateKinds limits this reader. */
bool viewer_hides(const Viewer *viewer, unsigned kinds);

/* Whether the reader sees a record of a user in an account, which any of `kinds` makes private.
 * Such a record is seen by its user, and by the coordinators of its account. `user` is NULL for the
 * account's own record. */
bool viewer_sees(const Viewer *viewer, unsigned kinds, const char *user, const char *account);

bool viewer_sees_job(const Viewer *viewer, const Job *job);

/* Whether the reader sees what concerns a user in any account. */
bool viewer_sees_user(const Viewer *viewer, unsigned kinds, const char *user);

/* Whether the reader may know of the account. Its members, coordinators and managers may. */
bool viewer_sees_account(const Viewer *viewer, const char *account);

/* Funded hardware is seen by those who see one of its funders. */
bool viewer_sees_funding(const Viewer *viewer, const Funding *funding);

/* Returns the accounts that the reader coordinates, as ",a,b,". `viewer` must not be NULL. */
char *viewer_coordinated_accounts(const Viewer *viewer);
