#include "slurmctl/reserved_gpus.h"

#include "base/error.h"
#include "base/foreach.h"
#include "slurmctl/parse.h"

#include <inttypes.h>
#include <string.h>

/* 241100 means 24.11.0, which is the earliest version on which untyped GPUs were tested. */
enum { HOLDS_UNTYPED_SINCE = 241100, HOLDS_TYPED_SINCE = 250503 };

static int full_version(const json_t *live)
{
    const char *patch = strrchr(config_fact(live, "SLURM_VERSION"), '.');
    return 100 * config_version(live) + (patch ? (int)MIN(slurm_count(patch + 1), 99) : 0);
}

json_t *slurm_gpu_types(const char *gres)
{
    json_t *types = json_object();
    for (const char *at = gres; (at = strstr(at, "gpu:")); at++) {
        if (at != gres && at[-1] != ',')
            continue;
        g_autofree char *entry = g_strndup(at, strcspn(at, ",("));
        g_auto(GStrv) parts = g_strsplit(entry, ":", -1);
        guint last = g_strv_length(parts) - 1;
        const char *type = last > 1 && !g_str_equal(parts[1], "no_consume") ? parts[1] : "";
        json_object_set_new(types, type,
                            json_integer(json_count_at(types, type) + slurm_count(parts[last])));
    }
    return types;
}

static json_t *types_on(const json_t *live, const char *node)
{
    return slurm_gpu_types(item_get(config_find(live, PART_NODE, node), "Gres"));
}

bool slurm_holds_gpus(const json_t *live, const char *node, const char *tres)
{
    g_autoptr(json_t) types = types_on(live, node);
    if (json_object_get(types, ""))
        return full_version(live) >= HOLDS_UNTYPED_SINCE;
    return full_version(live) >= HOLDS_TYPED_SINCE && strstr(tres, "gres/gpu:");
}

/* A policy may have another name than Slurm's for the only type of a node. */
static bool find_tres(const json_t *live, const char *node, const char *type, char **tres,
                      GError **error)
{
    g_autoptr(json_t) types = types_on(live, node);
    if (json_object_size(types) == 1)
        type = json_object_iter_key(json_object_iter(types));
    if (!type || !json_object_get(types, type))
        return fail(error, ERROR_FAILED, "Slurm has no GPUs%s%s on %s", type ? " of type " : "",
                    type ? type : "", node);
    *tres = g_strconcat("gres/gpu", *type ? ":" : "", type, NULL);
    if (!slurm_holds_gpus(live, node, *tres))
        return fail(error, ERROR_FAILED,
                    "Slurm %s cannot reserve some of a node's GPUs%s (that takes %s or later)",
                    config_fact(live, "SLURM_VERSION"), *type ? " if they have a type" : "",
                    *type ? "25.05.3" : "24.11");
    const json_t *conf = config_find(live, PART_CONF, SLURM_CONF);
    return *item_get_entry(conf, "AccountingStorageTRES", *tres) ||
           fail(error, ERROR_FAILED,
                "Slurm cannot reserve some of a node's GPUs until an admin adds %s to "
                "AccountingStorageTRES",
                *tres);
}

bool slurm_check_gpu_node(const json_t *live, const char *node, const char *type, GError **error)
{
    g_autofree char *tres = NULL;
    return find_tres(live, node, type, &tres, error);
}

char *slurm_spell_reserved_gpus(const json_t *live, const Reservation *reservation, GError **error)
{
    g_autofree char *common = NULL;
    FOR_EACH(const ReservedPart, part, reservation->parts) {
        if (!part->size.gpus)
            continue;
        g_autofree char *tres = NULL;
        if (!find_tres(live, part->node, part->gpu_type, &tres, error))
            return NULL;
        if (common && !g_str_equal(common, tres))
            return fail_null(error, ERROR_FAILED,
                             "a reservation of some GPUs holds only one type of them in Slurm");
        g_free(common);
        common = g_steal_pointer(&tres);
    }
    if (common)
        return g_strdup_printf("%s=%" PRId64, common, reservation->gpus);
    return fail_null(error, ERROR_FAILED, "the reservation has no GPUs");
}
