/* resolve_hardware.c - nodes, partitions and funding. */
#include "base/foreach.h"
#include "base/size.h"
#include "model/gpus.h"
#include "policy/reader.h"

#include <inttypes.h>

#define DEFAULT_PARTITION "main"

static void resolve_nodes(Reader *reader, Policy *policy)
{
    const PolicySource *source = reader->source;
    GPtrArray *nodes = policy->nodes.all;
    for (unsigned i = 0, missing = nodes->len ? 0 : MAX(source->log_nodes, 1); i < missing; i++) {
        g_autofree char *name =
            g_strdup_printf("%s%.0u", source->machine->name, missing > 1 ? i + 1 : 0);
        reader_add_default(reader, &policy->nodes, name, node_keys, sizeof(Node));
    }
    bool local = policy->engine == ENGINE_LOCAL;
    if (local && nodes->len > 1 && !source->log_nodes)
        reader_error(
            reader, nodes->pdata[1],
            "'engine: local' takes exactly one node; remove the others, or use 'engine: slurm'");
    bool here = local || source->log_nodes || !reader_has(reader, nodes->pdata[0]);
    FOR_EACH(Node, node, nodes) {
        node->index = node_index;
        resolve_node(reader, node, here ? source->machine : NULL,
                     local && source->must_fit_machine);
    }
}

/* Checks that the smallest job, one CPU with the default memory, fits on some node. */
static void check_smallest_job(Reader *reader, const Partition *partition)
{
    Resources largest = {0};
    FOR_EACH(const Node, node, partition->nodes) {
        Resources usable = node_usable(node, partition->has_gpus);
        if (usable.cpus < 0 || usable.memory < 0 ||
            (reader->errors > 0 && (reader_refused(reader, &node->size.memory) ||
                                    reader_refused(reader, &node->size.cpus))))
            return;
        largest.cpus = MAX(largest.cpus, MIN(usable.cpus, usable.memory));
        largest.memory = MAX(largest.memory, usable.memory);
    }
    g_autofree char *memory = size_format(largest.memory);
    if (largest.cpus == 0 && !partition->has_gpus)
        reader_error(reader, partition,
                     "no job fits %s: keep_per_gpu leaves nothing for jobs without GPUs; lower it",
                     partition->name);
    else if (largest.memory > 0 && partition->default_memory_per_cpu > largest.memory)
        reader_error(reader, &partition->default_memory_per_cpu,
                     "no job fits this default: a job in %s can have %s; use that at most",
                     partition->name, memory);
}

static void resolve_partition(Reader *reader, const Policy *policy, Partition *partition)
{
    partition->nodes = reader_new_array(reader);
    g_autofree bool *is_named = g_new0(bool, policy->nodes.all->len);
    FOR_EACH(const char, name, partition->node_names) {
        const Node *node = reader_refer(reader, name, &policy->nodes, "node", name);
        if (node)
            is_named[node->index] = true;
    }
    FOR_EACH(Node, node, policy->nodes.all)
        if (partition->node_names->len == 0 || is_named[node_index])
            g_ptr_array_add(partition->nodes, node);
    FOR_EACH(const char, name, partition->accounts)
        reader_refer(reader, name, &policy->accounts, "account", name);

    g_autofree char *limit = duration_format(partition->max_time);
    if (partition->default_time > partition->max_time)
        reader_error(reader, &partition->default_time,
                     "default_time is over the max_time of %s; use %s at most", partition->name,
                     limit);
    if (partition->nodes->len > 0)
        check_smallest_job(reader, partition);
}

/* Whether the node has only the GPUs that were detected, of which some may be missing. */
static bool may_lack_gpus(const Reader *reader, const Node *node)
{
    return reader->source->gpus_may_be_missing && !reader_has(reader, &node->gpus_by_type) &&
           !reader_has(reader, &node->size.gpus);
}

static void check_funding(Reader *reader, const Policy *policy, const Funding *funding,
                          Resources *funded)
{
    FOR_EACH(const char, name, funding->by)
        reader_refer(reader, name, &policy->accounts, "account", name);
    if (reader_has(reader, &funding->by) && funding->by->len == 0)
        reader_error(reader, &funding->by, "'by' is empty; list the accounts that paid");
    if (!funding->node == !funding->partition)
        reader_error(reader, funding,
                     "funding is for one 'node' or one 'partition'; give exactly one of them");
    else if (funding->partition && (funding->gpus || funding->cpus || funding->gpu_type))
        reader_error(reader, funding,
                     "'gpus' and 'cpus' are parts of a node; give 'node' instead of 'partition'");
    reader_refer(reader, &funding->partition, &policy->partitions, "partition", funding->partition);

    const Node *node = reader_refer(reader, &funding->node, &policy->nodes, "node", funding->node);
    if (!node || reader_refused(reader, &node->size.cpus) ||
        reader_refused(reader, &node->size.gpus))
        return;
    const Resources *size = &node->machine.size;
    bool whole = !funding->gpus && !funding->cpus;
    Resources *sum = &funded[node->index];
    sum->cpus += whole ? size->cpus : funding->cpus;
    sum->gpus += whole ? size->gpus : funding->gpus;
    bool is_warning = sum->cpus <= size->cpus && may_lack_gpus(reader, node);
    if (sum->cpus > size->cpus || sum->gpus > size->gpus)
        reader_report(reader, is_warning, reader_line(reader, funding),
                      "funding adds up to %" PRId64 " GPUs and %" PRId64
                      " CPUs, but %s has %" PRId64 " and %" PRId64
                      "; for shared hardware, put all its payers in one 'by'",
                      sum->gpus, sum->cpus, node->name, size->gpus, size->cpus);
}

static bool has_missing_gpus(const Machine *machine)
{
    for (int i = 0; i < machine->size.gpus; i++)
        if (gpu_is_missing(&machine->gpus[i]))
            return true;
    return false;
}

/* Entries that name a type choose first; the others take what is left, in the node's order. */
static void bind_funded_gpus(Reader *reader, const Policy *policy, GpuSet *taken, bool by_type)
{
    FOR_EACH(Funding, funding, policy->funding) {
        const Node *node = name_table_find(&policy->nodes, funding->node);
        if (!node || by_type != (funding->gpu_type != NULL))
            continue;
        GpuSet left = machine_gpus_of_type(&node->machine, funding->gpu_type) & ~taken[node->index];
        int64_t wanted = funding->gpus || funding->cpus ? funding->gpus : node->machine.size.gpus;
        bool is_warning = funding->gpus && reader->source->gpus_may_be_missing &&
                          (may_lack_gpus(reader, node) || has_missing_gpus(&node->machine));
        if (by_type && (!funding->gpus || funding->gpus > gpu_set_count(left)))
            reader_report(reader, is_warning, reader_line(reader, &funding->gpu_type),
                          "%s has %d GPUs of type %s left to fund; give 'gpus' from 1 to that",
                          node->name, gpu_set_count(left), funding->gpu_type);
        for (; wanted > 0; wanted--, left &= left - 1)
            funding->gpu_set |= left & -left;
        taken[node->index] |= funding->gpu_set;
    }
}

void resolve_hardware(Reader *reader, Policy *policy)
{
    resolve_nodes(reader, policy);

    if (policy->partitions.all->len == 0)
        reader_add_default(reader, &policy->partitions, DEFAULT_PARTITION, partition_keys,
                           sizeof(Partition));
    FOR_EACH(Partition, partition, policy->partitions.all)
        resolve_partition(reader, policy, partition);
    policy->default_partition =
        resolve_default(reader, &policy->partitions, offsetof(Partition, is_default), "partition");

    g_autofree Resources *funded = g_new0(Resources, policy->nodes.all->len);
    FOR_EACH(const Funding, funding, policy->funding)
        check_funding(reader, policy, funding, funded);
    g_autofree GpuSet *taken = g_new0(GpuSet, policy->nodes.all->len);
    bind_funded_gpus(reader, policy, taken, true);
    bind_funded_gpus(reader, policy, taken, false);
}
