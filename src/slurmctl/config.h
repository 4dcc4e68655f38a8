/* config.h - a cluster's configuration in Slurm's own terms: live, or as desired.
 *
 * It is JSON: parts have items, by name, and items have settings, whose values are text in one
 * spelling. So one comparison serves them all. "" is "not set". A setting that the desired
 * configuration lacks is left alone, and an item that it has as null is to be removed.
 *
 * Each entry of a list is a setting of its own, like "QOS long" or "MaxTRESPU cpu". */
#pragma once

#include "base/json.h"
#include "policy/policy.h"

/* The parts are in the order in which they must be created. */
typedef enum {
    PART_FACTS, /* read only */
    PART_NODE,  /* read only */
    PART_CONF,
    PART_QOS,
    PART_ACCOUNT,
    PART_MEMBER,           /* a user in an account, named "ana vision" */
    PART_PARTITION_MEMBER, /* a member for one partition alone, named "ana vision debug" */
    PART_USER,
    PART_PARTITION,
    PART_RESERVATION,
    PART_COUNT,
} ConfigPart;

#define SLURM_CONF "slurm.conf" /* the one item of PART_FACTS, and of PART_CONF */
#define NO_GPUS_QOS "no-gpus"
#define QUOTA_QOS_PREFIX "quota-"
#define BLOCK_MARK "GrpTRES pages" /* set on an association that Fatia has blocked */

extern const char *const part_names[PART_COUNT];

json_t *config_create(void);
json_t *config_part(const json_t *config, ConfigPart part);
json_t *config_find(const json_t *config, ConfigPart part, const char *name);
json_t *config_add(json_t *config, ConfigPart part, const char *name); /* unless it is there */

/* Returns the settings that an association has itself and does not inherit; NULL if it is unknown.
 * Its "QOS" is one setting there: a list such as "a,b", or changes to its parent's, as "+a,-b".
 * For a partition, it returns the DefMemPerCPU that is not the cluster's. */
json_t *config_own(const json_t *config, ConfigPart part, const char *name);
json_t *config_add_own(json_t *config, ConfigPart part, const char *name);

/* Returns the account that an association inherits from, or NULL for root. */
json_t *config_parent(const json_t *config, ConfigPart part, const char *name);

static inline bool part_is_association(ConfigPart part)
{
    return part >= PART_ACCOUNT && part <= PART_PARTITION_MEMBER;
}

/* Returns a copy of `live` with the desired changes made. */
json_t *config_merge(const json_t *live, const json_t *desired);

/* Returns a copy of one item with the desired changes made. Either argument may be NULL. */
json_t *item_merge(const json_t *live, const json_t *desired);

const char *config_fact(const json_t *config, const char *name);

/* Slurm's version, as 2311 for 23.11. */
int config_version(const json_t *config);

/* Returns a label of `slurm.leave_alone`, such as "qos.normal.MaxWall". `setting` may be NULL. */
char *config_label(ConfigPart part, const char *name, const char *setting);

/* Takes out what `slurm.leave_alone` names. `setting` is NULL for a whole item. */
void slurm_leave_alone(json_t *desired, const Policy *policy);
bool slurm_is_left_alone(const Policy *policy, ConfigPart part, const char *name,
                         const char *setting);

/* Returns the object under that key, which it adds if it is missing. */
json_t *item_child(json_t *item, const char *key);

/* Returns a setting's value, or "" if it is not set. The item may be NULL. */
const char *item_get(const json_t *item, const char *setting);
const char *item_get_entry(const json_t *item, const char *list, const char *entry);

G_GNUC_PRINTF(3, 4) void item_set(json_t *item, const char *setting, const char *format, ...);
void item_set_entry(json_t *item, const char *list, const char *entry, const char *value);

/* Puts a name into a list of bare names, or takes it out. */
void item_mark(json_t *item, const char *list, const char *entry, bool is_in);

/* Returns the names in a list of bare names, as "a,b". */
char *item_marked(const json_t *item, const char *list);

/* Whether the setting is an entry of the list, as "QOS long" is of "QOS". */
bool setting_is_in(const char *setting, const char *list);

/* Whether the setting is an association's default QoS, or an entry of its list of QoS. */
bool setting_is_qos_choice(const char *setting);

/* Whether an association has a default QoS or a list of QoS among its settings. */
bool item_has_qos_choice(const json_t *item);

/* Whether a value such as "a,b" has the name. */
bool names_have(const char *names, const char *name);

/* The QoS of a job that names none. Slurm picks one where an association has no DefaultQOS. */
const char *association_default_qos(const json_t *association);

/* These write each kind of value in its one spelling. */
void item_set_duration(json_t *item, const char *setting, Duration duration);
void item_set_names(json_t *item, const char *setting, GPtrArray *names);
char *spell_billing(double cpu, double memory_gb, double gpu);

/* How an item must change. It borrows from both configurations. */
typedef struct {
    ConfigPart part;
    const char *name;
    const json_t *live;    /* NULL: it is to be added */
    const json_t *desired; /* NULL: it is to be removed */
    json_t *settings;      /* those that differ, with their desired values */
} Difference;

/* Returns the Differences, in an order in which they can be applied. */
GPtrArray *config_compare(const json_t *live, const json_t *desired);

/* What differs between two readings of one cluster, apart from the changes in `announced`: a line
 * for each item. NULL if nothing does. */
char **config_find_unannounced(const json_t *before, const json_t *after, const json_t *announced);

GPtrArray *differences_create(void);

/* Takes ownership of the difference's `settings`. */
void differences_add(GPtrArray *differences, Difference difference);

/* Returns a desired configuration with these differences and nothing else. */
json_t *differences_as_desired(const GPtrArray *differences);

/* Returns a line for each difference. */
char **differences_describe(const GPtrArray *differences);

static inline const char *difference_verb(const Difference *difference)
{
    return !difference->live ? "add" : difference->desired ? "change" : "remove";
}

/* Returns a line such as "change qos normal: MaxTRESPU gres/gpu 2 -> 1". */
char *difference_describe(const Difference *difference);

/* Returns a text such as "user ana in vision". */
char *config_describe_item(ConfigPart part, const char *name);
