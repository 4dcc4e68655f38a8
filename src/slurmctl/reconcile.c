#include "slurmctl/reconcile.h"

#include "base/foreach.h"
#include "model/health_check.h"
#include "slurmctl/apply.h"
#include "slurmctl/desired.h"
#include "slurmctl/prune.h"
#include "slurmctl/read_config.h"

enum { MAX_ROUNDS = 2, MAX_DRIFT = 30 };

/* Adds to `due` the item's settings that a decision or the date asks for, and updates its baseline.
 * `plain` is the item that the file alone would ask for. */
static void review_item(ConfigPart part, const char *name, json_t *desired, const json_t *plain,
                        const json_t *live, json_t *baseline, json_t *due)
{
    const json_t *before = config_find(baseline, part, name);
    if (json_is_null(desired) || (part == PART_RESERVATION && !live && !before))
        json_object_set(config_part(due, part), name, desired);
    if (!live && !json_is_null(desired))
        return;

    g_autoptr(json_t) agreed = json_object();
    FOR_EACH_MEMBER(setting, value, desired) {
        const char *text = json_string_value(value);
        json_t *last = json_object_get(before, setting);
        bool is_decided = !g_str_equal(text, item_get(plain, setting));
        bool is_in_step = g_str_equal(text, item_get(live, setting));
        if (is_in_step ? is_decided : last != NULL)
            json_object_set(agreed, setting, is_in_step ? value : last);
        if (!is_in_step && (last ? !json_equal(last, value) : is_decided))
            json_object_set(config_add(due, part, name), setting, value);
    }
    json_object_del(config_part(baseline, part), name);
    if (json_object_size(agreed) > 0)
        json_object_update(config_add(baseline, part, name), agreed);
}

static json_t *find_due(const Policy *policy, const json_t *live, const json_t *desired,
                        json_t *baseline)
{
    g_autoptr(Decisions) none = decisions_create();
    g_autoptr(json_t) plain = slurm_desired_config(policy, none, 0, live);
    json_t *due = config_create();
    for (ConfigPart part = PART_QOS; part < PART_COUNT; part++)
        FOR_EACH_MEMBER(name, item, config_part(desired, part))
            review_item(part, name, item, config_find(plain, part, name),
                        config_find(live, part, name), baseline, due);
    return due;
}

static void find_drift(const Policy *policy, const json_t *desired, const json_t *due,
                       Reconciliation *reconciliation)
{
    const char *fix = "Run 'fatia policy apply'; or, to keep it, change the policy or add to its "
                      "'slurm.leave_alone'.";
    g_autoptr(GPtrArray) differences = config_compare(reconciliation->live, desired);
    guint count = 0;
    FOR_EACH(const Difference, each, differences) {
        g_autofree char *line = difference_describe(each);
        if (!config_find(due, each->part, each->name) && count++ < MAX_DRIFT)
            health_check_add(reconciliation->checks, "drift", HEALTH_FAULT, fix,
                             "Slurm differs from the policy, which would %s.", line);
    }
    if (count > MAX_DRIFT)
        health_check_add(reconciliation->checks, "drift", HEALTH_FAULT, fix,
                         "It differs in more; 'fatia policy diff' lists all.");
    if (count == 0)
        health_check_add(reconciliation->checks, "drift", HEALTH_OK, NULL,
                         "Slurm follows the policy.");
    g_autofree char *surplus = slurm_describe_surplus(desired, policy, reconciliation->live);
    if (surplus)
        health_check_add(reconciliation->checks, "surplus", HEALTH_PARTLY,
                         "Add them to the policy, or run 'fatia policy apply --prune'.",
                         "Slurm has items that are not in the policy: %s.", surplus);
}

bool slurm_reconcile(const Policy *policy, const Decisions *decisions, Instant now,
                     json_t *baseline, Reconciliation *reconciliation, GError **error)
{
    g_auto(GStrv) tried = NULL;
    g_autoptr(GError) refusal = NULL;
    g_autoptr(json_t) before = NULL;
    g_autoptr(json_t) asked = NULL;
    for (int round = 0;; round++) {
        g_autoptr(json_t) live = slurm_read_config(error);
        if (!live)
            return false;
        /* Changes that nobody asked for go into the audit trail too. */
        g_auto(GStrv) others = before ? config_find_unannounced(before, live, asked) : NULL;
        for (char **line = others; line && *line; line++)
            strv_add_printf(&reconciliation->done, "not asked for, but seen meanwhile: %s", *line);
        if (!slurm_check_cluster(policy, live, NULL)) {
            reconciliation->live = json_incref(live);
            reconciliation->checks = health_checks_create();
            health_check_add(
                reconciliation->checks, "sync", HEALTH_FAULT,
                "Use the right policy file, or correct its 'cluster'.",
                "No decision reaches Slurm: the policy is for cluster %s, and this is %s.",
                policy->cluster, config_fact(live, "ClusterName"));
            return true;
        }
        g_autoptr(json_t) desired = slurm_desired_config(policy, decisions, now, live);
        g_autoptr(json_t) due = find_due(policy, live, desired, baseline);
        g_autoptr(GPtrArray) differences = config_compare(live, due);
        g_auto(GStrv) left = differences_describe(differences);
        for (char **line = tried; line && *line; line++)
            if (!strv_contains(left, *line))
                strv_add(&reconciliation->done, *line);
        if (!*left || round == MAX_ROUNDS || refusal) {
            reconciliation->live = json_incref(live);
            reconciliation->checks = health_checks_create();
            g_autofree char *fix = g_strdup_printf(
                "Fatia will try again; %s.", refusal ? refusal->message : "Slurm did not keep it");
            if (*left)
                health_check_add(reconciliation->checks, "sync", HEALTH_FAULT, fix,
                                 "A decision has not reached Slurm: %s.", *left);
            slurm_leave_alone(desired, policy); /* a decision is not held back by that */
            find_drift(policy, desired, due, reconciliation);
            return true;
        }
        slurm_apply(live, differences, &refusal);
        json_decref(before);
        json_decref(asked);
        before = json_incref(live);
        asked = json_incref(due);
        g_strfreev(tried);
        tried = g_steal_pointer(&left);
    }
}

void reconciliation_clear(Reconciliation *reconciliation)
{
    json_decref(reconciliation->live);
    g_strfreev(reconciliation->done);
    g_clear_pointer(&reconciliation->checks, g_ptr_array_unref);
}
