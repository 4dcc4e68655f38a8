/* resolve_node.c - one node's size and GPUs, from its keys and the detected hardware. */
#include "base/foreach.h"
#include "base/size.h"
#include "model/gpu_types.h"
#include "model/gpus.h"
#include "policy/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The kernel keeps some memory for itself, so a "512G" machine reports a little less. */
#define MEMORY_TOLERANCE 1.1

#define PRETEND_ADVICE "lower it, or start fatiad with --pretend-hardware for a trial"
#define MISSING_ADVICE "jobs that need the others wait; " PRETEND_ADVICE

static char *letters_and_digits(const char *text)
{
    GString *kept = g_string_new(NULL);
    for (; *text; text++)
        if (g_ascii_isalnum(*text))
            g_string_append_c(kept, g_ascii_tolower(*text));
    return g_string_free(kept, FALSE);
}

/* Returns the detected GPUs of that type. An exact match wins, so that "l4" is not an L40S. */
static GpuSet gpus_named(const Machine *detected, const char *type)
{
    g_autofree char *wanted = letters_and_digits(type);
    GpuSet set = machine_gpus_of_type(detected, type);
    if (!set)
        set = machine_gpus_of_type(detected, wanted);
    if (set)
        return set;
    for (int i = 0; i < detected->size.gpus; i++) {
        g_autofree char *model = letters_and_digits(detected->gpus[i].model);
        if (strstr(model, wanted))
            set |= gpu_set_of(i);
    }
    return set;
}

/* Gives the node up to `count` of the detected GPUs in `*unused` that are among `wanted`. */
static int64_t take_gpus(Machine *machine, const Machine *detected, GpuSet *unused, GpuSet wanted,
                         int64_t count, const char *type)
{
    int64_t taken = 0;
    for (; (*unused & wanted) && taken < count && machine->size.gpus < MAX_GPUS; taken++) {
        int i = __builtin_ctzll(*unused & wanted);
        machine->gpus[machine->size.gpus++] = gpu_copy(&detected->gpus[i], type);
        *unused &= ~gpu_set_of(i);
    }
    return taken;
}

static int by_index(const void *a, const void *b)
{
    return COMPARE(((const Gpu *)a)->index, ((const Gpu *)b)->index);
}

/* Adds GPUs that the policy counts on and that were never seen, so that jobs can wait for them. */
static void add_missing_gpus(Machine *machine, const Machine *detected, const char *type,
                             int64_t count)
{
    for (; count > 0 && machine->size.gpus < MAX_GPUS; count--) {
        unsigned index = machine_unused_index(detected, 0);
        while (machine_unused_index(machine, index) != index)
            index = machine_unused_index(detected, index + 1);
        machine->gpus[machine->size.gpus++] =
            (Gpu){.uuid = g_strdup_printf("GPU-missing-%u", index),
                  .type = g_strdup(type),
                  .index = index,
                  .minor = MISSING_MINOR};
    }
}

static void bind_detected_gpus(Reader *reader, Node *node, const Machine *detected)
{
    Machine *machine = &node->machine;
    bool may_miss = reader->source->gpus_may_be_missing;
    const char *advice = may_miss ? MISSING_ADVICE : PRETEND_ADVICE;
    GpuSet unused = machine_gpus_of_type(detected, NULL);
    FOR_EACH(const NamedCount, type, node->gpus_by_type.all) {
        GpuSet wanted = gpus_named(detected, type->name);
        int64_t found = take_gpus(machine, detected, &unused, wanted, type->count, type->name);
        if (found < type->count)
            reader_report(reader, may_miss, reader_line(reader, type),
                          "%s has %" PRId64 " GPUs of type %s, not %" PRId64 "; %s", node->name,
                          found, type->name, type->count, advice);
        if (may_miss)
            add_missing_gpus(machine, detected, type->name, type->count - found);
    }
    qsort(machine->gpus, machine->size.gpus, sizeof(Gpu), by_index);
    if (reader_has(reader, &node->gpus_by_type))
        return;

    /* gpu_type is a label, but beside a display card it must pick the GPUs that it names. */
    GpuSet named = node->gpu_type ? gpus_named(detected, node->gpu_type) : 0;
    GpuSet wanted = named ? named : unused;
    int64_t count = reader_has(reader, &node->size.gpus) ? node->size.gpus : gpu_set_count(wanted);
    int64_t found = take_gpus(machine, detected, &unused, wanted, count, node->gpu_type);
    if (found < count)
        reader_report(reader, may_miss, reader_line(reader, &node->size.gpus),
                      "%s has %" PRId64 " working GPUs, not %" PRId64 "; %s", node->name, found,
                      count, advice);
    if (may_miss)
        add_missing_gpus(machine, detected, found ? machine->gpus[0].type : node->gpu_type,
                         count - found);
}

/* Real GPUs stand in for the first ones, so that confinement holds where it can. */
static void invent_gpus(Machine *machine, const Machine *detected, const char *type, int64_t count)
{
    for (; count > 0 && machine->size.gpus < MAX_GPUS; count--) {
        unsigned index = machine->size.gpus++;
        Gpu *gpu = &machine->gpus[index];
        const char *label = detected ? "pretend" : machine->name;
        if (detected && index < detected->size.gpus)
            *gpu = gpu_copy(&detected->gpus[index], NULL);
        else
            *gpu =
                (Gpu){g_strdup_printf("GPU-%s-%u", label, index), .index = index, .minor = index};
        record_set_text(&gpu->type, type);
    }
}

static void resolve_gpus(Reader *reader, Node *node, const Machine *detected, bool must_fit)
{
    bool by_type = reader_has(reader, &node->gpus_by_type);
    int64_t total = 0;
    FOR_EACH(const NamedCount, type, node->gpus_by_type.all)
        total += type->count;
    if (by_type && node->gpu_type)
        reader_error(reader, &node->gpu_type, "'gpus' already names the types; remove 'gpu_type'");
    if (total > MAX_GPUS)
        reader_error(reader, &node->gpus_by_type,
                     "%" PRId64 " GPUs are too many for one node; use %d at most", total, MAX_GPUS);

    if (detected && (must_fit || !(by_type || reader_has(reader, &node->size.gpus)))) {
        bind_detected_gpus(reader, node, detected);
    } else {
        invent_gpus(&node->machine, detected, node->gpu_type, node->size.gpus);
        FOR_EACH(const NamedCount, type, node->gpus_by_type.all)
            invent_gpus(&node->machine, detected, type->name, type->count);
    }

    gpu_types_split(&node->machine);
    GpuSet seen = 0;
    for (int i = 0; i < node->machine.size.gpus; i++) {
        if (seen & gpu_set_of(i))
            continue;
        if (node->gpu_group_count == MAX_GPU_TYPES) {
            reader_error(reader, node, "%s has too many types of GPU; use %d at most", node->name,
                         MAX_GPU_TYPES);
            break;
        }
        GpuSet group = machine_gpus_of_type(&node->machine, node->machine.gpus[i].type) & ~seen;
        node->gpu_groups[node->gpu_group_count++] = group;
        seen |= group;
    }
}

static void check_fit(Reader *reader, Node *node, const Machine *detected)
{
    Resources *size = &node->machine.size;
    if (size->cpus > detected->size.cpus)
        reader_error(reader, &node->size.cpus,
                     "%s has %" PRId64 " CPUs, not %" PRId64 "; " PRETEND_ADVICE, node->name,
                     detected->size.cpus, size->cpus);
    g_autofree char *memory = size_format(detected->size.memory);
    if ((double)size->memory > (double)detected->size.memory * MEMORY_TOLERANCE)
        reader_error(reader, &node->size.memory, "%s has only %s of memory; " PRETEND_ADVICE,
                     node->name, memory);
    else
        size->memory = MIN(size->memory, detected->size.memory);
}

static void check_keep(Reader *reader, const Node *node, Resource resource, const int64_t *each)
{
    const Resources *size = &node->machine.size;
    int64_t total = resources_get(size, resource);
    if (total == 0 || size->gpus == 0 || *each <= total / size->gpus)
        return;
    g_autofree char *has = resource_format(resource, total);
    g_autofree char *limit = resource_format(resource, total / size->gpus);
    reader_error(reader, each,
                 "keep_per_gpu does not fit: %s has %s for %" PRId64 " GPUs; keep less than %s",
                 node->name, has, size->gpus, limit);
}

void resolve_node(Reader *reader, Node *node, const Machine *detected, bool must_fit)
{
    Machine *machine = &node->machine;
    machine->name = g_strdup(node->name);
    bool has_cpus = reader_has(reader, &node->size.cpus);
    bool has_memory = reader_has(reader, &node->size.memory);
    machine->size.cpus = detected && !has_cpus ? detected->size.cpus : node->size.cpus;
    machine->size.memory = detected && !has_memory ? detected->size.memory : node->size.memory;
    if (!detected && !(has_cpus && has_memory))
        reader_error(reader, node,
                     "the size of %s cannot be detected from here; add 'cpus' and 'memory'",
                     node->name);
    if (detected && must_fit)
        check_fit(reader, node, detected);
    resolve_gpus(reader, node, detected, must_fit);
    check_keep(reader, node, RESOURCE_CPUS, &node->keep_per_gpu.cpus);
    check_keep(reader, node, RESOURCE_MEMORY, &node->keep_per_gpu.memory);
}
