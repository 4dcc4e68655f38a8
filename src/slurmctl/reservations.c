#include "slurmctl/reservations.h"

#include "base/foreach.h"
#include "slurmctl/command.h"
#include "slurmctl/reserved_gpus.h"
#include "syntax/hostlist.h"

#include <errno.h>
#include <glib-unix.h>
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <string.h>

#define DETAILS_KEY "reservation details"
#define FALLBACK_PREFIX "fatia-"

/* A reservation that has begun is made with "StartTime=now", so Slurm's start is a little later. */
#define CREATION_DELAY (10 * MINUTE)

/* One that jobs still run in is removed by giving it an end that is this near. */
#define REMOVAL_DELAY (2 * SECOND)

enum { LISTS_CORES_SINCE = 2311 };
enum { FIRST_BUFFER_SIZE = 1 << 14, MAX_BUFFER_SIZE = 1 << 26 }; /* for getgrnam_r */

static bool has_flag(const json_t *item, const char *flag)
{
    FOR_EACH_ITEM(each, item_get(item, "Flags"))
        if (g_str_has_prefix(each, flag)) /* NO_HOLD_JOBS_AFTER is printed with _END */
            return true;
    return false;
}

/* Adds "Whole", or else the CPUs and the GPUs that it holds of each node. */
static void take_size(json_t *item, const json_t *config, const json_t *printed)
{
    g_autoptr(GPtrArray) nodes = hostlist_expand(item_get(item, "Nodes"), NULL);
    if (!nodes || nodes->len == 0)
        return;
    const char *tres = item_get(printed, "TRES");
    int64_t cpus = slurm_tres(tres, "cpu");
    int64_t all_cpus = 0;
    bool holds_gpus = true;
    FOR_EACH(const char, node, nodes) {
        all_cpus += slurm_count(item_get(config_find(config, PART_NODE, node), "CPUs"));
        holds_gpus &= slurm_holds_gpus(config, node, tres);
    }
    if (!json_object_get(printed, "CoreIDs") &&
        (config_version(config) >= LISTS_CORES_SINCE || cpus >= all_cpus)) {
        item_set(item, "Whole", "yes");
        return;
    }
    item_set(item, "CPUs", "%" PRId64, (cpus + nodes->len - 1) / nodes->len);
    if (!holds_gpus)
        return;
    item_set(item, "GPUs", "%" PRId64,
             (slurm_tres(tres, "gres/gpu") + nodes->len - 1) / nodes->len);
    const char *type = strstr(tres, "gres/gpu:");
    if (type) {
        type += strlen("gres/gpu:");
        item_set(item, "GPUType", "%.*s", (int)strcspn(type, "="), type);
    }
}

/* Appends the members that the group lists, and adds its id to `ids`. */
static void add_group(GString *members, GHashTable *ids, const char *name)
{
    for (size_t size = FIRST_BUFFER_SIZE; size <= MAX_BUFFER_SIZE; size *= 2) {
        g_autofree char *buffer = g_malloc(size);
        struct group entry;
        struct group *found = NULL;
        if (getgrnam_r(name, &entry, buffer, size, &found) == ERANGE)
            continue;
        if (!found)
            return;
        g_hash_table_add(ids, GUINT_TO_POINTER(found->gr_gid));
        for (char **member = found->gr_mem; *member; member++)
            g_string_append_printf(members, ",%s", *member);
        return;
    }
}

/* For groups like "bio,chem", returns users like "root,ana". Root is always among them, since Slurm
 * admits root everywhere. Only the configuration's users are asked for their primary group. It
 * blocks. */
static char *list_group_members(const json_t *config, const char *groups)
{
    GString *members = g_string_new("root");
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    FOR_EACH_ITEM(name, groups)
        add_group(members, ids, name);
    FOR_EACH_MEMBER(name, user, config_part(config, PART_USER)) {
        g_autofree struct passwd *entry = g_unix_get_passwd_entry(name, NULL);
        if (entry && g_hash_table_contains(ids, GUINT_TO_POINTER(entry->pw_gid)))
            g_string_append_printf(members, ",%s", name);
    }
    return g_string_free(members, FALSE);
}

void config_add_reservations(json_t *config, const json_t *shown)
{
    json_t *listed = item_child(config, DETAILS_KEY);
    FOR_EACH_JSON(printed, shown) {
        if (!json_object_get(printed, "ReservationName"))
            continue;
        json_t *item = item_child(listed, item_get(printed, "ReservationName"));
        for (const char *const *key = ARGV("StartTime", "EndTime", "Nodes", "Flags", "Users",
                                           "Accounts", "QOS", "AllowedPartitions");
             *key; key++)
            if (slurm_text(item_get(printed, *key)))
                item_set(item, *key, "%s", item_get(printed, *key));
        take_size(item, config, printed);
        if (slurm_text(item_get(printed, "Groups"))) {
            g_autofree char *members = list_group_members(config, item_get(printed, "Groups"));
            item_set(item, "GroupMembers", "%s", members);
        }
    }
}

json_t *config_reservations(const json_t *config)
{
    return json_object_get(config, DETAILS_KEY);
}

static Period period_of(const json_t *item)
{
    return (Period){slurm_instant(item_get(item, "StartTime")),
                    slurm_instant(item_get(item, "EndTime"))};
}

static bool has_flags_of(const json_t *item, const Reservation *reservation)
{
    FOR_EACH_ITEM(flag, reservation->is_maintenance ? MAINTENANCE_FLAGS : HOLDERS_FLAGS)
        if (!has_flag(item, flag))
            return false;
    return true;
}

static bool has_nodes_of(const json_t *item, const Reservation *reservation)
{
    g_autoptr(GPtrArray) nodes = hostlist_expand(item_get(item, "Nodes"), NULL);
    if (!nodes || nodes->len != g_strv_length(reservation->nodes))
        return false;
    FOR_EACH(const char, node, nodes)
        if (!strv_contains(reservation->nodes, node))
            return false;
    return true;
}

/* Whether Fatia has ever asked for that end. Before a renewal it was an earlier midnight. */
static bool is_end_of(Instant end, const Reservation *reservation, GTimeZone *zone)
{
    return end / SECOND == reservation->period.until / SECOND ||
           end / SECOND == reservation->closed_at / SECOND ||
           (reservation->renewals > 0 && period_has(reservation->period, end) &&
            end == date_start(date_of(end, zone), zone));
}

/* An admin may have changed one thing by hand, which is then drift. The flags of maintenance are
 * common, so its end must agree. */
static bool was_made_for(const json_t *item, const Reservation *reservation, GTimeZone *zone)
{
    if (!item || !reservation->approved_at || !has_flags_of(item, reservation))
        return false;
    Period period = period_of(item);
    Instant start = MAX(reservation->period.from, reservation->approved_at) / SECOND * SECOND;
    bool has_start = period_has((Period){start, start + CREATION_DELAY}, period.from);
    bool has_nodes = has_nodes_of(item, reservation);
    if (is_end_of(period.until, reservation, zone))
        return has_start || has_nodes;
    bool is_later =
        reservation->closed_at && period.from / SECOND >= reservation->closed_at / SECOND;
    return has_start && has_nodes && !reservation->is_maintenance && !is_later;
}

const char *slurm_find_reservation(const json_t *listed, const Reservation *reservation,
                                   GTimeZone *zone)
{
    g_autofree char *fallback = g_strdup_printf(FALLBACK_PREFIX "%" PRId64, reservation->id);
    for (const char *const *name = ARGV(fallback, fallback + strlen(FALLBACK_PREFIX)); *name;
         name++)
        if (was_made_for(json_object_get(listed, *name), reservation, zone))
            return json_object_iter_key(json_object_iter_at((json_t *)listed, *name));
    return NULL;
}

char *slurm_name_reservation(const json_t *listed, const Reservation *reservation)
{
    g_autofree char *id = g_strdup_printf("%" PRId64, reservation->id);
    if (!json_object_get(listed, id))
        return g_steal_pointer(&id);
    g_autofree char *fallback = g_strconcat(FALLBACK_PREFIX, id, NULL);
    return json_object_get(listed, fallback) ? NULL : g_steal_pointer(&fallback);
}

/* The part has the reservation's id already, so that it is never stored. */
static void add_part(Reservation *reservation, const char *node, Resources size, const char *type)
{
    ReservedPart part = {.reservation = reservation->id,
                         .node = g_strdup(node),
                         .gpu_type = g_strdup(type),
                         .size = size};
    g_ptr_array_add(reservation->parts, g_memdup2(&part, sizeof part));
}

/* Slurm rounds up to whole cores, and to the default partition's DefCpuPerGPU. */
static void add_extra_cpus(Reservation *reservation, int64_t held)
{
    for (char **node = reservation->nodes; held > 0 && *node; node++) {
        int64_t extra = held - reservation_size(reservation, *node).cpus;
        if (extra > 0)
            add_part(reservation, *node, (Resources){.cpus = extra}, NULL);
    }
}

static void merge_own(Reservation *reservation, const json_t *listed, const char *name)
{
    const json_t *item = name ? json_object_get(listed, name) : NULL;
    reservation_drop_memory(reservation);
    if (!item || period_of(item).until <= g_get_real_time() + REMOVAL_DELAY)
        return;
    reservation->slurm.name = g_strdup(name);
    reservation->slurm.until = period_of(item).until;
    add_extra_cpus(reservation, slurm_count(item_get(item, "CPUs")));
    if (!reservation->gpus || *item_get(item, "Whole") || slurm_count(item_get(item, "GPUs")) > 0)
        return;
    reservation->slurm.lacks_gpus = true;
    FOR_EACH(ReservedPart, part, reservation->parts) {
        part->size.gpus = 0;
        g_clear_pointer(&part->gpu_type, g_free);
    }
}

static void add_whole_node(Reservation *reservation, const Node *node)
{
    const Resources *size = &node->machine.size;
    add_part(reservation, node->name, (Resources){size->cpus, size->memory}, NULL);
    for (int group = 0; group < node->gpu_group_count; group++)
        if (node->gpu_groups[group])
            add_part(reservation, node->name,
                     (Resources){.gpus = gpu_set_count(node->gpu_groups[group])},
                     node_group_type(node, group));
}

static Recurrence recurrence_of(const json_t *item)
{
    for (Recurrence each = RECURS_HOURLY; each < RECURRENCE_COUNT; each++) {
        g_autofree char *flag = g_ascii_strup(recurrence_name(each), -1);
        if (has_flag(item, each == RECURS_FLOATING ? "TIME_FLOAT" : flag))
            return each;
    }
    return RECURS_NEVER;
}

static Reservation *create_external(const char *name, const json_t *item, const Policy *policy)
{
    Reservation *reservation = reservation_create();
    reservation->decided = RESERVATION_APPROVED;
    reservation->is_maintenance = has_flag(item, "MAINT");
    reservation->requester = g_strdup("");
    reservation->group = g_strdup("Slurm");
    reservation->purpose = g_strdup(name);
    reservation->period = period_of(item);
    reservation->approved_at = 1;
    reservation->slurm = (SlurmReservation){.name = g_strdup(name),
                                            .until = reservation->period.until,
                                            .is_external = true,
                                            .is_magnetic = has_flag(item, "MAGNETIC"),
                                            .recurrence = recurrence_of(item)};
    g_autofree char *accounts = g_ascii_strdown(item_get(item, "Accounts"), -1);
    list_add(&reservation->accounts, accounts);
    list_add(&reservation->users, item_get(item, "Users"));
    list_add(&reservation->slurm.group_members, item_get(item, "GroupMembers"));
    list_add(&reservation->slurm.qos, item_get(item, "QOS"));
    list_add(&reservation->slurm.partitions, item_get(item, "AllowedPartitions"));
    reservation->cpus = slurm_count(item_get(item, "CPUs"));
    reservation->gpus = slurm_count(item_get(item, "GPUs"));
    hostlist_add(&reservation->nodes, item_get(item, "Nodes"));
    for (char **each = reservation->nodes; *each; each++) {
        const Node *node = name_table_find(&policy->nodes, *each);
        if (!*item_get(item, "Whole"))
            add_part(reservation, *each, (Resources){reservation->cpus, 0, reservation->gpus},
                     json_text_at(item, "GPUType"));
        else if (node)
            add_whole_node(reservation, node);
    }
    return reservation;
}

void slurm_merge_reservations(Decisions *decisions, const json_t *listed, const Policy *policy)
{
    g_autoptr(GHashTable) own = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH(Reservation, reservation, decisions->reservations) {
        const char *name = slurm_find_reservation(listed, reservation, policy->zone);
        merge_own(reservation, listed, name);
        if (name)
            g_hash_table_add(own, (char *)name);
    }
    FOR_EACH_MEMBER(name, item, listed)
        if (!g_hash_table_contains(own, name) && *item_get(item, "Nodes"))
            g_ptr_array_add(decisions->reservations, create_external(name, item, policy));
}

const Reservation *slurm_reservation_named(const Decisions *decisions, const char *name)
{
    if (!name)
        return NULL;
    FOR_EACH(const Reservation, reservation, decisions->reservations)
        if (g_strcmp0(reservation->slurm.name, name) == 0)
            return reservation;

    /* The accounts still name one that Slurm has dropped. */
    if (g_str_has_prefix(name, FALLBACK_PREFIX))
        name += strlen(FALLBACK_PREFIX);
    const Reservation *own = decisions_reservation(decisions, name);
    return own && own->approved_at && !own->slurm.name ? own : NULL;
}
