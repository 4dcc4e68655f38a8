/* policy.h - one site's rules: the policy file, read into a value that never changes.
 *
 * Every default is filled in and every name is known to exist. docs/policy.md explains the keys. */
#pragma once

#include "base/calendar.h"
#include "base/json.h"
#include "model/queue_status.h"
#include "model/rename.h"

#define SHARES_OF_PARENT INT64_C(-1)
#define END_OF_NEXT_MONTH INT64_C(-1)
#define ROOT "root" /* the top account, and the user who is always an admin */

/* A table of structs that begin with `char *name`, in the file's order. */
typedef struct {
    GPtrArray *all;
    GHashTable *by_name;
    GHashTable *by_former_name; /* NULL for things that have no 'formerly' */
} NameTable;

typedef struct {
    char *name;
    int64_t count;
} NamedCount;

typedef struct {
    char *name;
    Resources size;
    char *gpu_type;
    NameTable gpus_by_type; /* NamedCount; empty if `gpus` is a number */
    Resources keep_per_gpu;
    bool fence_gpus;
    GPtrArray *fence_exempt; /* users, by name or uid */

    unsigned index;
    Machine machine;                  /* the keys above, resolved against the hardware */
    GpuSet gpu_groups[MAX_GPU_TYPES]; /* its GPUs, by type */
    int gpu_group_count;
} Node;

typedef struct {
    char *name;
    GPtrArray *former_names;
    bool is_default, has_gpus;
    Duration default_time; /* 0: as long as is allowed */
    Duration max_time;
    int64_t default_memory_per_cpu; /* 0: by the node's size */
    GPtrArray *node_names;
    GPtrArray *accounts; /* names; empty: all */

    GPtrArray *nodes; /* Node */

    /* A file has no keys for these. Only a policy made from Slurm's settings has them. */
    char **denied_accounts, **unix_groups;
    bool has_own_rates; /* the policy's `billing` does not give its prices */
} Partition;

typedef struct {
    char *name;
    GPtrArray *former_names;
    bool is_default, needs_grant;
    int64_t priority;
    double usage_factor;
    Duration max_time;
    int64_t per_user[RESOURCE_COUNT];
} Qos;

/* The QoS that may be used without a grant. What is left out is inherited. */
typedef struct {
    GPtrArray *names;
    char *default_name;
} QosChoice;

typedef struct {
    char *name;
    GPtrArray *former_names;
    char *parent; /* NULL: root */
    int64_t shares;
    QosChoice qos;
    GPtrArray *managers;
    int64_t staff;
    bool is_project;
    Date ends;
    struct {
        char *path;
        int64_t size;
    } storage;
} Account;

typedef struct {
    char *name;
    char *account; /* the default one, inherited if the file names a person instead */
    char *supervisor, *responsible;
    GPtrArray *also;
    int64_t shares;        /* within the default account */
    NameTable also_shares; /* NamedCount; 1 share in an account that is not listed */
    QosChoice qos;
    char *purpose, *email;
    Date expires;
    struct {
        double gpu_hours; /* negative: none */
    } quota;
} User;

typedef struct {
    char *node, *partition;
    int64_t gpus, cpus;
    char *gpu_type;
    GPtrArray *by;

    GpuSet gpu_set; /* which of the node's GPUs they are */
} Funding;

typedef enum { ENGINE_LOCAL, ENGINE_SLURM } EngineKind;
typedef enum {
    ALGORITHM_GROUP_FIRST,
    ALGORITHM_DEPTH_OBLIVIOUS,
    ALGORITHM_FAIR_TREE,
    ALGORITHM_CLASSIC,
} Algorithm;
typedef enum { ORDER_MULTIFACTOR, ORDER_FIFO } QueueOrder;
typedef enum { UNKNOWN_USERS_REFUSE, UNKNOWN_USERS_OWN_ACCOUNT } UnknownUsers;

typedef struct {
    int64_t version;
    char *cluster;
    char *timezone; /* NULL: the machine's */
    EngineKind engine;
    GPtrArray *admins;
    Duration kill_wait;
    char *tmp_dir;
    NameTable nodes, partitions, qos, accounts, users;
    UnknownUsers unknown_users;
    GPtrArray *funding;
    Billing billing;
    struct {
        Algorithm algorithm;
        Duration half_life;
    } fairshare;
    struct {
        QueueOrder order;
        int64_t backfill_depth;
        Duration promise_after, max_age;
        Factors weights;
    } priority;
    struct {
        Duration notice, min_length, latest_end;
        struct {
            double below;
            Duration over, grace;
        } underuse;
    } reservations;
    struct {
        double staff, past_usage, funded_hardware;
    } yearly_shares;
    struct {
        struct {
            double below;
            Duration over;
        } idle_gpu, stalled;
        double near_time_limit;
        struct {
            char *url, *from, *domain;
        } mail, webhook;
    } alerts;
    struct {
        bool enabled;
        char *listen, *url, *pam_service;
        char *certificate, *key;
        bool is_behind_tls_proxy;
        Duration login_lasts;
        char *notice;
    } web;
    struct {
        Duration interval, history;
        GPtrArray *leave_alone;
    } slurm;

    struct {
        bool cluster, admins, kill_wait, nodes, partitions, billing, fairshare, priority, qos,
            accounts, users;
    } has; /* what is in the file, and not only a default */
    const Partition *default_partition;
    const Qos *default_qos;
    GTimeZone *zone;

    /* For each user, an object whose keys are the accounts that they have in one partition alone.
     * It is NULL unless the policy was made from Slurm's settings. */
    json_t *partition_members;
    GPtrArray *owned; /* everything above that must be freed */
} Policy;

typedef struct {
    const char *user, *account;
} Membership;

/* The file that a policy is read from, and the machine that fills in what it leaves out. */
typedef struct {
    const char *path;    /* for messages */
    const GString *text; /* NULL: there is no file, so every default applies */
    const Machine *machine;
    bool must_fit_machine; /* the node's hardware is checked, not taken on trust */

    /* For a replay: how many such machines stand in for missing `nodes`, and the Memberships of
     * the users that the file may not name. */
    unsigned log_nodes;
    const GArray *log_members;

    /* For a daemon, which must run all the same: GPUs that the policy counts on and the machine
     * lacks are only a warning. The node has them, marked as missing (see model/gpus.h). */
    bool gpus_may_be_missing;
} PolicySource;

#define MAX_POLICY_BYTES (4U << 20)

typedef struct {
    bool is_warning;
    unsigned line; /* 0: the file as a whole */
    char *message; /* what is wrong, then what to do */
    char *source;  /* the line's text */
} Problem;

/* Reads a policy; NULL on any error. `*problems` receives the errors and warnings, by line. */
Policy *policy_read(const PolicySource *source, GPtrArray **problems);

/* Returns the time zone of a policy without checking its other keys. NULL if it cannot be read. */
GTimeZone *policy_peek_zone(const GString *text);

/* Returns "FILE:LINE: error: ...", with the line's text below, for each problem. */
char *policy_describe_problems(const char *path, const GPtrArray *problems);

/* Adds a problem that concerns the file as a whole. */
void policy_add_problem(GPtrArray *problems, bool is_warning, const char *message);

/* Returns the report of `fatia policy check`, with the problems as `text` too, and with a `summary`
 * unless `policy` is NULL. */
json_t *policy_report_check(const char *path, const Policy *policy, const GPtrArray *problems);

/* This text follows the name of a file that has no errors, but that a reload refuses. */
#define POLICY_DOES_HARM                                                                           \
    "would harm jobs or lose records; change it, or use 'fatia policy reload --force'"

/* Adds a reference, which policy_destroy drops. */
Policy *policy_share(Policy *policy);
void policy_destroy(Policy *policy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Policy, policy_destroy)

/* Returns NULL if no item has that name, or if `name` is NULL. */
void *name_table_find(const NameTable *table, const char *name);
GPtrArray *name_table_names(const NameTable *table);

/* Finds an item by its current name or a former one. */
void *name_table_find_renamed(const NameTable *table, const char *name);

/* Returns the current name for a former one, and any other name unchanged. */
char *name_table_current_name(const NameTable *table, const char *name);

const NameTable *policy_name_table(const Policy *policy, NameKind kind);

/* Returns a Rename for each former name, sorted by kind and then by that name. */
GArray *policy_renames(const Policy *policy);

/* Returns a hint for an unknown name: its current name, a similar one, or all the names. */
char *name_table_suggest(const NameTable *table, const char *name);

bool names_contain(const GPtrArray *names, const char *name);

/* Returns the accounts that `user` may charge, the default first; none if they may not submit. The
 * names belong to the policy or to the caller's `user`. */
GPtrArray *policy_accounts_of(const Policy *policy, const char *user);

int64_t user_shares_in(const User *user, const char *account);

/* Whether `account` is `group`, or lies below it. */
bool policy_account_is_in(const Policy *policy, const char *account, const char *group);

/* Whether the user may charge the group or an account below it, in any partition. */
bool policy_is_member(const Policy *policy, const char *user, const char *group);

/* Returns the managers of the account, or of its nearest parent with any. NULL if none has any. */
const GPtrArray *policy_managers_of(const Policy *policy, const char *account);

/* A partition that lists an account is open to the accounts below it too. */
bool policy_partition_admits(const Policy *policy, const Partition *partition, const char *account);

/* Whether the user may use the QoS in that account without a grant. `user` may be NULL. */
bool policy_opens_qos(const Policy *policy, const Qos *qos, const char *user, const char *account);
const Qos *policy_default_qos(const Policy *policy, const char *user, const char *account);

/* Returns every Limit on the user's jobs in that account and QoS. An unknown name sets none.
 * The limits borrow from the policy and from `user`. */
GArray *policy_limits_of(const Policy *policy, const char *user, const char *account,
                         const char *qos);

bool policy_is_admin(const Policy *policy, const char *user);

/* Returns the weights in force. Under group_first age has none, and only breaks ties. */
Factors policy_weights(const Policy *policy);

bool policy_makes_promises(const Policy *policy);
bool policy_has_quotas(const Policy *policy);

/* Whether some partition has rates that `billing` does not give. */
bool policy_has_other_rates(const Policy *policy);

/* Returns the sum of all the nodes. */
Resources policy_site_size(const Policy *policy);

/* Returns what jobs may use of a node. Those without GPUs leave `keep_per_gpu` for each GPU. */
Resources node_usable(const Node *node, bool uses_gpus);

/* Returns the type of one of the node's `gpu_groups`, or NULL if it has none. */
const char *node_group_type(const Node *node, int group);

/* Returns the memory for each CPU of a job that requests none. */
int64_t partition_memory_per_cpu(const Partition *partition, const Node *node);

/* Returns the policy file's word for an algorithm. */
const char *algorithm_name(Algorithm algorithm);
