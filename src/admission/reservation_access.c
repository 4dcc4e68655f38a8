#include "admission/reservation_access.h"

#include "admission/shape.h"
#include "base/error.h"
#include "base/foreach.h"

/* Slurm's lists name either all who are allowed, or with a "-" all who are denied. An empty one
 * allows everyone. */
static bool is_deny_list(char *const *list)
{
    return !list || !*list || **list == '-';
}

static bool list_allows(char *const *list, const char *name)
{
    for (char *const *entry = list; entry && *entry; entry++)
        if (g_strcmp0(*entry + (**entry == '-'), name) == 0)
            return **entry != '-';
    return is_deny_list(list);
}

/* Slurm admits only those who pass every list. If `account` is NULL, the first entry that matches
 * any of the user's accounts decides. */
static bool external_admits(const Policy *policy, const Reservation *reservation, const char *user,
                            const char *account)
{
    if (!list_allows(reservation->users, user) ||
        !list_allows(reservation->slurm.group_members, user))
        return false;
    for (char **entry = reservation->accounts; entry && *entry; entry++) {
        const char *group = *entry + (**entry == '-');
        if (g_str_equal(group, ROOT) || (account ? policy_account_is_in(policy, account, group)
                                                 : policy_is_member(policy, user, group)))
            return **entry != '-';
    }
    return is_deny_list(reservation->accounts);
}

bool reservation_is_for_user(const Policy *policy, const Reservation *reservation, const char *user)
{
    if (reservation->slurm.is_external)
        return external_admits(policy, reservation, user, NULL);
    for (char **group = reservation->accounts; group && *group; group++)
        if (policy_is_member(policy, user, *group))
            return true;
    return strv_contains(reservation->users, user);
}

bool reservation_is_held_by(const Policy *policy, const Reservation *reservation, const char *user,
                            const char *account)
{
    if (reservation->slurm.is_external)
        return external_admits(policy, reservation, user, account);
    const User *listed = name_table_find(&policy->users, user);
    for (char **group = reservation->accounts; group && *group; group++)
        if (policy_account_is_in(policy, account, *group) ||
            (listed && policy_account_is_in(policy, listed->account, *group)))
            return true;
    return strv_contains(reservation->users, user);
}

bool reservation_serves(const Policy *policy, const Reservation *reservation, const Job *job)
{
    if (reservation->slurm.is_external && job_reservation(job)) /* Slurm has checked its access */
        return reservation_has_label(reservation, job_reservation(job));
    if (reservation->slurm.is_external && !reservation->slurm.is_magnetic)
        return false;
    if (!list_allows(reservation->slurm.qos, job->spec.qos) ||
        !list_allows(reservation->slurm.partitions, job->spec.partition))
        return false;
    return (!job->spec.reservation || reservation_has_label(reservation, job->spec.reservation)) &&
           reservation_is_held_by(policy, reservation, job->user, job->spec.account);
}

static Resources allowed_by_limits(const Policy *policy, const Job *job)
{
    g_autoptr(GArray) limits =
        policy_limits_of(policy, job->user, job->spec.account, job->spec.qos);
    return limits_max_resources(limits);
}

bool job_is_within_limits(const Policy *policy, const Job *job)
{
    return resources_within(job_total(job), allowed_by_limits(policy, job));
}

static Resources reserved_for(const Reservation *reservation, const Job *job, const Node *node)
{
    Resources sum = {0};
    FOR_EACH(const ReservedPart, part, reservation->parts)
        if (g_str_equal(part->node, node->name) &&
            (!part->size.gpus || !job->shape.gpu_type ||
             gpu_types_overlap(&node->machine, part->gpu_type, job->shape.gpu_type)))
            sum = resources_add(sum, part->size);
    return sum;
}

/* Returns whether enough nodes have what the job needs in `reservations`, if it may also take a
 * total of `spare` outside them. */
static bool fits_reserved(const Policy *policy, const GPtrArray *reservations, const Job *job,
                          Resources spare)
{
    const Partition *partition = name_table_find(&policy->partitions, job->spec.partition);
    int64_t nodes = 0;
    FOR_EACH(const Node, node, partition->nodes) {
        Resources available = {spare.cpus / job->shape.nodes, spare.memory / job->shape.nodes,
                               spare.gpus / job->shape.nodes};
        FOR_EACH(const Reservation, reservation, reservations)
            available = resources_add(available, reserved_for(reservation, job, node));
        nodes += shape_fits_node(&job->shape, partition, node) &&
                 resources_within(job->shape.each, available);
    }
    return nodes >= job->shape.nodes;
}

bool reservations_lift_caps(const Policy *policy, const Decisions *decisions, const Job *job,
                            Period period)
{
    g_autoptr(GPtrArray) lasting = g_ptr_array_new();
    FOR_EACH(Reservation, reservation, decisions->reservations) {
        Period active = reservation_active_period(reservation);
        if (active.from <= period.from && period.until <= active.until &&
            reservation_serves(policy, reservation, job))
            g_ptr_array_add(lasting, reservation);
    }
    return fits_reserved(policy, lasting, job, allowed_by_limits(policy, job));
}

const Reservation *reservation_find_covering(const Policy *policy, const Decisions *decisions,
                                             const Job *job, Instant now, Duration length)
{
    FOR_EACH(const Reservation, reservation, decisions->reservations) {
        Period active = reservation_active_period(reservation);
        Instant start = MAX(active.from, now);
        if (start < active.until && reservation_serves(policy, reservation, job) &&
            reservations_lift_caps(policy, decisions, job, (Period){start, start + length}))
            return reservation;
    }
    return NULL;
}

bool reservation_check_named(const Policy *policy, const Decisions *decisions, const Job *job,
                             Instant now, GError **error)
{
    const char *name = job->spec.reservation;
    if (!name)
        return true;
    Reservation *named = decisions_reservation(decisions, name);
    if (!named || !named->approved_at)
        return fail(error, ERROR_RESERVATION,
                    "there is no approved reservation '%s'; see 'fatia reservation list'", name);
    if (now >= reservation_active_period(named).until)
        return fail(error, ERROR_RESERVATION, "reservation %s is over; leave --reservation out",
                    name);
    if (!reservation_serves(policy, named, job))
        return fail(error, ERROR_RESERVATION_ACCESS,
                    "reservation %s is not for %s; leave --reservation out", name, job->user);

    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, named);
    const Partition *partition = name_table_find(&policy->partitions, job->spec.partition);
    if (fits_reserved(policy, alone, job, (Resources){0}) ||
        !shape_fits_partition(&job->shape, partition))
        return true; /* job_check_admissible has a better message for a job that fits nowhere */
    Resources size = reservation_size(named, *named->nodes);
    g_autofree char *has = resources_format(&size);
    g_autofree char *amount = resources_format(&job->shape.each);
    g_autofree char *wanted = g_strjoin(" of type ", amount, job->shape.gpu_type, NULL);
    return fail(error, ERROR_HARDWARE,
                "reservation %s has %s on %s (see 'fatia reservation show'), and the job asks for "
                "%s in partition %s; ask for less, or leave --reservation out to use shared "
                "hardware too",
                name, has, *named->nodes, wanted, job->spec.partition);
}
