#include "admission/shape.h"

#include "base/error.h"
#include "base/foreach.h"

#include <string.h>

#define MAX_COUNT (INT64_C(1) << 31) /* so that the product of two cannot overflow */

static int64_t divide_up(int64_t total, int64_t parts)
{
    return (total + parts - 1) / parts;
}

static int64_t multiply_saturating(int64_t a, int64_t b)
{
    return b > 0 && a > NO_CAP / b ? NO_CAP : a * b;
}

static bool check_values(const ResourceRequest *asked, GError **error)
{
    const int64_t counts[] = {asked->nodes,         asked->tasks,         asked->tasks_per_node,
                              asked->cpus_per_task, asked->cpus_per_gpu,  asked->min_cpus,
                              asked->gpus,          asked->gpus_per_node, asked->gpus_per_task};
    bool is_valid = asked->memory >= ALL_MEMORY && asked->memory <= NO_CAP &&
                    asked->memory_per_cpu >= 0 && asked->memory_per_gpu >= 0 &&
                    asked->time_limit >= 0 && asked->time_limit <= UNLIMITED;
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        is_valid &= counts[i] >= 0 && counts[i] <= MAX_COUNT;
    return is_valid ||
           fail(error, ERROR_HARDWARE, "a value in the request is negative or too large");
}

/* Returns the node's size, less what it keeps for the GPUs that the shape leaves free. */
static Resources size_after_keep(const Shape *shape, const Node *node)
{
    Resources available = node->machine.size;
    int64_t free_gpus =
        shape->exclusive ? 0 : available.gpus - CLAMP(shape->each.gpus, 0, available.gpus);
    available.cpus -= node->keep_per_gpu.cpus * free_gpus;
    available.memory -= node->keep_per_gpu.memory * free_gpus;
    return available;
}

Resources shape_capacity(const Shape *shape, const Partition *partition, const Node *node)
{
    if (shape->only_node && strcmp(shape->only_node, node->name) != 0)
        return (Resources){0};
    Resources available = size_after_keep(shape, node);
    available.gpus = partition->has_gpus
                         ? gpu_set_count(machine_gpus_of_type(&node->machine, shape->gpu_type))
                         : 0;
    return available;
}

bool shape_fits_node(const Shape *shape, const Partition *partition, const Node *node)
{
    return resources_within(shape->each, shape_capacity(shape, partition, node));
}

bool shape_fits_partition(const Shape *shape, const Partition *partition)
{
    int64_t fitting = 0;
    FOR_EACH(const Node, node, partition->nodes)
        if (shape_fits_node(shape, partition, node) && ++fitting == shape->nodes)
            return true;
    return false;
}

static int64_t memory_on(const Job *job, const Partition *partition, const Node *node)
{
    const ResourceRequest *asked = &job->spec.request;
    const Resources *each = &job->shape.each;
    int64_t available = size_after_keep(&job->shape, node).memory;
    if (asked->memory)
        return asked->memory == ALL_MEMORY ? available : asked->memory;
    if (asked->memory_per_gpu)
        return multiply_saturating(asked->memory_per_gpu, MAX(each->gpus, 1));
    if (asked->memory_per_cpu)
        return multiply_saturating(asked->memory_per_cpu, each->cpus);
    int64_t by_default = multiply_saturating(partition_memory_per_cpu(partition, node), each->cpus);
    return partition->default_memory_per_cpu ? by_default : MIN(by_default, available);
}

/* Sets the job's shape, for an even spread over `nodes` nodes like `node`. */
static void spread(Job *job, int64_t nodes, const Partition *partition, const Node *node)
{
    const ResourceRequest *asked = &job->spec.request;
    Resources *each = &job->shape.each;
    job->shape.nodes = nodes;
    int64_t tasks = divide_up(job_task_count(job), nodes);
    each->gpus =
        MAX(MAX(asked->gpus_per_node, divide_up(asked->gpus, nodes)), asked->gpus_per_task * tasks);
    each->cpus = MAX(MAX((asked->overcommit ? 1 : tasks) * MAX(asked->cpus_per_task, 1),
                         multiply_saturating(asked->cpus_per_gpu, each->gpus)),
                     asked->min_cpus);
    each->memory = memory_on(job, partition, node);
    if (job->shape.exclusive) {
        each->cpus = MAX(each->cpus, node->machine.size.cpus);
        if (each->gpus <= shape_capacity(&job->shape, partition, node).gpus &&
            partition->has_gpus) {
            each->gpus = node->machine.size.gpus;
            g_clear_pointer(&job->shape.gpu_type, g_free);
        }
    }
}

static int64_t fewest_nodes(const ResourceRequest *asked)
{
    int64_t for_tasks = asked->tasks_per_node ? divide_up(asked->tasks, asked->tasks_per_node) : 0;
    int64_t for_gpus = asked->gpus_per_node ? divide_up(asked->gpus, asked->gpus_per_node) : 0;
    return MAX(MAX(asked->nodes, 1), MAX(for_tasks, for_gpus));
}

bool shape_resolve(Job *job, const Partition *partition, const Qos *qos, GError **error)
{
    const ResourceRequest *asked = &job->spec.request;
    if (!check_values(asked, error))
        return false;
    Duration longest = MIN(partition->max_time, qos->max_time);
    Duration by_default = partition->default_time ? MIN(partition->default_time, longest) : longest;
    job->shape.time_limit = asked->time_limit ? asked->time_limit : by_default;

    /* Only tasks and --gpus can be divided among nodes. */
    int64_t fewest = fewest_nodes(asked);
    int64_t max = asked->nodes ? asked->nodes : MAX(asked->tasks, asked->gpus);
    max = MIN(MAX(max, fewest), (int64_t)partition->nodes->len);
    const Node *largest = partition->nodes->pdata[0];
    FOR_EACH(const Node, node, partition->nodes)
        if (shape_capacity(&job->shape, partition, node).memory >
            shape_capacity(&job->shape, partition, largest).memory)
            largest = node;

    for (int64_t nodes = fewest; nodes <= max; nodes++) {
        spread(job, nodes, partition, largest);
        if (shape_fits_partition(&job->shape, partition))
            return true;
    }
    spread(job, fewest, partition, largest); /* for the refusal to describe */
    return true;
}
