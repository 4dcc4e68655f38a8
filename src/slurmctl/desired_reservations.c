/* desired_reservations.c - approved reservations and maintenance, as Slurm is to have them. */
#include "admission/reservation_access.h"
#include "base/foreach.h"
#include "slurmctl/desired.h"
#include "slurmctl/parse.h"
#include "slurmctl/reservations.h"
#include "slurmctl/reserved_gpus.h"

#include <glib-unix.h>
#include <inttypes.h>

enum { TRES_PER_NODE_SINCE = 2311 };

/* A policy cannot express an association for one partition, but its user is in the group too. */
static void add_partition_members(const DesiredBuilder *builder, const Reservation *reservation,
                                  GPtrArray *names)
{
    FOR_EACH_MEMBER(name, member, config_part(builder->live, PART_PARTITION_MEMBER)) {
        g_auto(GStrv) words = g_strsplit(name, " ", 3);
        if (!reservation_is_held_by(builder->policy, reservation, words[0], words[1]) ||
            names_contain(names, words[0]))
            continue;
        g_autofree void *entry = g_unix_get_passwd_entry(words[0], NULL);
        if (entry)
            g_ptr_array_add(names, (char *)pool_printf(builder->strings, "%s", words[0]));
    }
}

/* Given users and accounts, Slurm admits only those who match both. So each holder is listed,
 * except those whom Slurm does not know: it would refuse the whole list for one such name. */
static void set_holders(const DesiredBuilder *builder, const Reservation *reservation, json_t *item)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    char *last = ROOT; /* so that Slurm says what is wrong if it knows none */
    FOR_EACH(const User, user, builder->policy->users.all) {
        g_autoptr(GPtrArray) accounts = policy_accounts_of(builder->policy, user->name);
        bool is_holder = false;
        FOR_EACH(const char, account, accounts)
            is_holder |= reservation_is_held_by(builder->policy, reservation, user->name, account);
        if (is_holder)
            last = user->name;
        g_autofree void *entry = is_holder ? g_unix_get_passwd_entry(user->name, NULL) : NULL;
        if (entry && config_find(builder->live, PART_USER, desired_user_name(builder, user->name)))
            g_ptr_array_add(names, user->name);
    }
    add_partition_members(builder, reservation, names);
    if (names->len == 0)
        g_ptr_array_add(names, last);
    item_set_names(item, "Users", names);
}

/* Slurm counts cores here, even where it says "cpu". GPUs that it would not hold are left out,
 * since asking for them can close all of the node's GPUs to others. */
static void set_part_of_nodes(const DesiredBuilder *builder, const Reservation *reservation,
                              json_t *item)
{
    g_autoptr(GString) each = g_string_new(NULL);
    int64_t max_cores = 1;
    FOR_EACH_ITEM(node, item_get(item, "Nodes")) {
        const char *text = item_get(config_find(builder->live, PART_NODE, node), "Threads");
        int64_t threads = MAX(slurm_count(text), 1);
        int64_t cores = MAX((reservation_size(reservation, node).cpus + threads - 1) / threads, 1);
        g_string_append_printf(each, "%s%" PRId64, each->len ? "," : "", cores);
        max_cores = MAX(max_cores, cores);
    }
    if (config_version(builder->live) < TRES_PER_NODE_SINCE) {
        item_set(item, "CoreCnt", "%s", each->str);
        return;
    }
    g_autofree char *gpus = slurm_spell_reserved_gpus(builder->live, reservation, NULL);
    item_set(item, "TRESPerNode", "cpu=%" PRId64 "%s%s", max_cores, gpus ? "," : "",
             gpus ? gpus : "");
}

static void add_reservation(const DesiredBuilder *builder, const Reservation *reservation,
                            const char *name)
{
    Period period = reservation_active_period(reservation);
    json_t *item = config_add(builder->config, PART_RESERVATION, name);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    FOR_EACH(const ReservedPart, part, reservation->parts)
        g_ptr_array_add(nodes, part->node);
    item_set_names(item, "Nodes", nodes);
    set_holders(builder, reservation, item);
    g_autofree char *start = slurm_format_instant(period.from);
    g_autofree char *end = slurm_format_instant(period.until);
    item_set(item, "EndTime", "%s", end);
    bool has_begun = period.from <= builder->now;
    if (!has_begun)
        item_set(item, "StartTime", "%s", start);
    if (config_find(builder->live, PART_RESERVATION, name))
        return;

    /* The rest is set only at creation, since Slurm shows it in other terms. */
    if (has_begun)
        item_set(item, "StartTime", "now");
    item_set(item, "Flags", reservation->is_maintenance ? MAINTENANCE_FLAGS : HOLDERS_FLAGS);
    if (reservation->gpus || reservation->cpus)
        set_part_of_nodes(builder, reservation, item);
}

void desired_reservations(const DesiredBuilder *builder)
{
    const json_t *listed = config_reservations(builder->live);
    FOR_EACH(const Reservation, reservation, builder->decisions->reservations) {
        const char *name = slurm_find_reservation(listed, reservation, builder->policy->zone);
        Period period = reservation_active_period(reservation);
        if (period_is_empty(period) || period.until <= builder->now) {
            if (name)
                json_object_set_new(config_part(builder->config, PART_RESERVATION), name,
                                    json_null());
            continue;
        }
        g_autofree char *new_name = name ? NULL : slurm_name_reservation(listed, reservation);
        if (name || new_name)
            add_reservation(builder, reservation, name ? name : new_name);
    }
}
