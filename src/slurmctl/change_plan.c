#include "slurmctl/change_plan.h"

#include "base/error.h"
#include "base/foreach.h"
#include "base/text.h"
#include "slurmctl/apply.h"
#include "slurmctl/desired.h"
#include "slurmctl/effects.h"
#include "slurmctl/prune.h"
#include "slurmctl/read_config.h"

#include <unistd.h>

enum { MAX_ROUNDS = 4 }; /* a change can need one that Slurm has not yet passed on */

/* A partition's line outlasts `apply`, unless it is in the include file and that can be written. */
static void note_qos_in_files(ChangePlan *plan)
{
    const ConfFiles *files = plan->files;
    FOR_EACH(const ConfLine, line, files->lines) {
        g_autofree char *qos = conf_value(line->pairs, "QOS");
        g_autofree char *lower = g_ascii_strdown(qos, -1);
        g_autofree char *folder = g_path_get_dirname(line->path);
        if (*qos && !(files->is_controller && g_strcmp0(line->path, files->included) == 0 &&
                      access(folder, W_OK) == 0))
            item_mark(config_find(plan->live, PART_FACTS, SLURM_CONF), "QosInFiles", lower, true);
    }
}

/* The facts get a mark for each partition, QoS and membership that has a job, and the owner,
 * account and QoS of each job that waits. */
static bool note_jobs(ChangePlan *plan, GError **error)
{
    enum { ID, STATE, USER, ACCOUNT, PARTITIONS, QOS };
    json_t *facts = config_find(plan->live, PART_FACTS, SLURM_CONF);
    g_auto(SlurmTable) jobs = {0};
    if (!slurm_print(ARGV("squeue", "--all", "--local"),
                     ARGV("JobID", "State", "UserName", "Account", "Partition", "QOS"), &jobs,
                     error))
        return false;
    for (char **job = jobs.cells; job < jobs.end; job += jobs.width) {
        g_autofree char *member = g_strjoin(" ", job[USER], job[ACCOUNT], NULL);
        g_autofree char *terms = g_strjoin(" ", member, job[QOS], NULL);
        item_mark(facts, "BusyPartition", job[PARTITIONS], true);
        item_mark(facts, "BusyQos", job[QOS], true);
        item_mark(facts, "BusyMember", member, true);
        if (g_str_equal(job[STATE], "PENDING"))
            item_set_entry(facts, "WaitingJob", job[ID], terms);
    }
    return true;
}

static json_t *make_desired(const ChangePlanRequest *request, Instant now, const json_t *live)
{
    g_autoptr(Decisions) none = decisions_create();
    json_t *desired = slurm_desired_config(
        request->policy, request->decisions ? request->decisions : none, now, live);
    slurm_leave_alone(desired, request->policy);
    return desired;
}

ChangePlan *change_plan_create(const ChangePlanRequest *request, Instant now, GError **error)
{
    const Policy *policy = request->policy;
    g_autoptr(ChangePlan) plan = g_new0(ChangePlan, 1);
    plan->request = *request;
    plan->live = slurm_read_whole_config(error);
    if (!plan->live || !slurm_check_cluster(policy, plan->live, error) ||
        !slurm_check_nodes(policy, plan->live, error) || !note_jobs(plan, error))
        return NULL;
    plan->files = conf_files_read(plan->live, &plan->no_files);
    if (plan->files)
        note_qos_in_files(plan);

    plan->desired = make_desired(request, now, plan->live);
    if (!request->decisions) {
        g_autoptr(json_t) spared = slurm_spare_decisions(plan->desired, policy, plan->live);
        g_autoptr(GPtrArray) left_out = config_compare(plan->live, spared);
        plan->spared = differences_describe(left_out);
    }
    if (request->prunes)
        plan->kept = slurm_prune(plan->desired, policy, plan->live);
    plan->pins = config_create();
    plan->with_effects = slurm_add_effects(plan->live, plan->desired, plan->pins);
    plan->differences = config_compare(plan->live, plan->with_effects);
    return g_steal_pointer(&plan);
}

void change_plan_destroy(ChangePlan *plan)
{
    g_clear_pointer(&plan->differences, g_ptr_array_unref);
    g_clear_pointer(&plan->files, conf_files_destroy);
    g_clear_error(&plan->no_files);
    json_decref(plan->live);
    json_decref(plan->desired);
    json_decref(plan->with_effects);
    json_decref(plan->pins);
    g_strfreev(plan->spared);
    g_strfreev(plan->kept);
    g_free(plan);
}

bool change_plan_touches(const ChangePlan *plan, ConfigPart part)
{
    FOR_EACH(const Difference, each, plan->differences)
        if (each->part == part)
            return true;
    return false;
}

static GPtrArray *list_new_qos(const ChangePlan *plan)
{
    GPtrArray *additions = g_ptr_array_new();
    FOR_EACH(Difference, each, plan->differences)
        if (each->part == PART_QOS && !each->live)
            g_ptr_array_add(additions, each);
    return additions;
}

bool change_plan_add_qos(const ChangePlan *plan, GError **error)
{
    g_autoptr(GPtrArray) additions = list_new_qos(plan);
    return slurm_apply(plan->live, additions, error);
}

/* A pin gives an association the values that it has already, so no comparison would find it. */
static bool set_pins(const ChangePlan *plan, GError **error)
{
    g_autoptr(GPtrArray) steps = differences_create();
    FOR_EACH_MEMBER(name, pin, config_part(plan->pins, PART_MEMBER))
        differences_add(steps, (Difference){.part = PART_MEMBER,
                                            .name = name,
                                            .live = pin,
                                            .desired = pin,
                                            .settings = json_incref(pin)});
    return slurm_apply(plan->live, steps, error);
}

/* A reservation's desired settings depend on whether it exists, so they are computed again. */
static void renew_reservations(const ChangePlan *plan, Instant now, const json_t *live,
                               json_t *target)
{
    json_t *reservations = config_part(target, PART_RESERVATION);
    if (json_object_size(reservations) == 0)
        return;
    g_autoptr(json_t) desired = make_desired(&plan->request, now, live);
    json_object_update_existing(reservations, config_part(desired, PART_RESERVATION));
}

static bool fail_with_changes_left(const GPtrArray *left, const GError *failure, GError **error)
{
    g_autofree char *count = text_count(left->len, "change");
    g_autofree char *first = difference_describe(left->pdata[0]);
    if (failure)
        return fail(error, ERROR_FAILED, "%s; %s left, so run this again once that is fixed",
                    failure->message, count);
    return fail(error, ERROR_FAILED, "Slurm did not keep '%s'; %s left", first, count);
}

bool change_plan_carry_out(const ChangePlan *plan, Instant now, char ***unannounced, GError **error)
{
    g_autoptr(GPtrArray) asked = config_compare(plan->live, plan->desired);
    g_autoptr(json_t) target = differences_as_desired(asked);
    json_object_clear(config_part(target, PART_CONF));
    g_autoptr(json_t) live = json_incref(plan->live);
    g_autoptr(GPtrArray) new_qos = list_new_qos(plan);
    if (new_qos->len > 0 || json_object_size(config_part(plan->pins, PART_MEMBER)) > 0) {
        g_clear_pointer(&live, json_decref);
        if (!set_pins(plan, error) || !(live = slurm_read_whole_config(error)))
            return false;
    }

    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) left = config_compare(live, target);
    guint before = G_MAXUINT;
    for (int round = 0; left->len && round < MAX_ROUNDS && !(failure && left->len == before);
         round++) {
        before = left->len;
        g_clear_error(&failure);
        slurm_apply(live, left, &failure);
        g_clear_pointer(&left, g_ptr_array_unref);
        json_decref(live);
        if (!(live = slurm_read_whole_config(error)))
            return false;
        renew_reservations(plan, now, live, target);
        left = config_compare(live, target);
    }
    g_autoptr(json_t) announced = differences_as_desired(plan->differences);
    *unannounced = config_find_unannounced(plan->live, live, announced);
    return left->len == 0 || fail_with_changes_left(left, failure, error);
}
