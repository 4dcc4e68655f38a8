#include "model/machine.h"

#include "base/idset.h"
#include "base/size.h"
#include "base/text.h"
#include "model/gpu_types.h"
#include "model/gpus.h"

int64_t resources_get(const Resources *resources, Resource resource)
{
    return (int64_t[]){resources->cpus, resources->memory, resources->gpus, 1}[resource];
}

const char *resource_key(Resource resource)
{
    static const char *const keys[] = {"cpus", "memory", "gpus", "running_jobs"};
    return keys[resource];
}

char *resource_format(Resource resource, int64_t amount)
{
    static const char *const nouns[] = {"CPU", NULL, "GPU", "running job"};
    if (resource != RESOURCE_MEMORY)
        return text_count(amount, nouns[resource]);
    g_autofree char *size = size_format(amount);
    return g_strconcat(size, " of memory", NULL);
}

char *resources_format(const Resources *resources)
{
    g_autofree char *cpus = resource_format(RESOURCE_CPUS, resources->cpus);
    g_autofree char *memory =
        resources->memory ? resource_format(RESOURCE_MEMORY, resources->memory) : NULL;
    g_autofree char *gpus =
        resources->gpus ? resource_format(RESOURCE_GPUS, resources->gpus) : NULL;
    return g_strjoin(", ", cpus, memory ? memory : gpus, memory ? gpus : NULL, NULL);
}

double resources_cost(const Resources *resources, const Billing *billing)
{
    double cpus = billing->cpu * (double)resources->cpus;
    double gpus = billing->gpu * (double)resources->gpus;
    double memory = billing->memory_gb * (double)resources->memory / GIB;
    if (billing->rule == BILL_ALL)
        return cpus + gpus + memory;
    double larger = MAX(cpus, memory);
    return billing->rule == BILL_MAX ? MAX(larger, gpus) : larger + gpus;
}

GpuSet machine_gpus_of_type(const Machine *machine, const char *type)
{
    if (!type)
        return machine->size.gpus ? ~(GpuSet)0 >> (MAX_GPUS - machine->size.gpus) : 0;
    GpuSet set = 0;
    for (int i = 0; i < machine->size.gpus; i++)
        if (g_strcmp0(type, machine->gpus[i].type) == 0)
            set |= gpu_set_of(i);
    return set ? set : gpu_types_find_alias(machine, type);
}

bool gpu_types_overlap(const Machine *machine, const char *first, const char *second)
{
    return g_strcmp0(first, second) == 0 ||
           (first && second &&
            (machine_gpus_of_type(machine, first) & machine_gpus_of_type(machine, second)));
}

char *machine_gpu_minors(const Machine *machine, GpuSet gpus)
{
    g_autoptr(GArray) minors = g_array_new(FALSE, FALSE, sizeof(unsigned));
    for (int i = 0; i < machine->size.gpus; i++)
        if ((gpus & gpu_set_of(i)) && !gpu_is_missing(&machine->gpus[i]))
            g_array_append_vals(minors, &machine->gpus[i].minor, 1);
    return idset_format(idset_sort(minors));
}

Gpu gpu_copy(const Gpu *gpu, const char *type)
{
    return (Gpu){.uuid = g_strdup(gpu->uuid),
                 .model = g_strdup(gpu->model),
                 .type = g_strdup(type ? type : gpu->type),
                 .index = gpu->index,
                 .minor = gpu->minor,
                 .near_cpus = g_strdup(gpu->near_cpus)};
}

void machine_clear(Machine *machine)
{
    g_free(machine->name);
    g_free(machine->cpu_order);
    for (int i = 0; i < MAX_GPUS; i++) {
        g_free(machine->gpus[i].uuid);
        g_free(machine->gpus[i].model);
        g_free(machine->gpus[i].type);
        g_free(machine->gpus[i].near_cpus);
    }
}
