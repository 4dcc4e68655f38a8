#include "engine/local/environment.h"

#include "base/idset.h"
#include "base/size.h"

#include <inttypes.h>

typedef GPtrArray Environment;

/* A NULL value unsets the variable. */
static void set_text(Environment *env, const char *name, const char *value)
{
    g_ptr_array_add(env, g_strconcat(name, value ? "=" : NULL, value, NULL));
}

static void set_number(Environment *env, const char *name, int64_t number)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, number);
    set_text(env, name, text);
}

static void set_if_given(Environment *env, const char *name, int64_t number)
{
    if (number > 0)
        set_number(env, name, number);
    else
        set_text(env, name, NULL);
}

static void set_identity(Environment *env, const Policy *policy, const Job *job)
{
    set_text(env, "SLURM_CLUSTER_NAME", policy->cluster);
    set_number(env, "SLURM_JOB_ID", job->id);
    set_number(env, "SLURM_JOBID", job->id);
    set_text(env, "SLURM_JOB_NAME", job->spec.name);
    set_text(env, "SLURM_JOB_USER", job->user);
    set_number(env, "SLURM_JOB_UID", job->uid);
    set_number(env, "SLURM_JOB_GID", job->gid);
    set_text(env, "SLURM_JOB_ACCOUNT", job->spec.account);
    set_text(env, "SLURM_JOB_QOS", job->spec.qos);
    set_text(env, "SLURM_JOB_RESERVATION", job_reservation(job));
    set_text(env, "SLURM_JOB_PARTITION", job->spec.partition);
    set_if_given(env, "SLURM_RESTART_COUNT", job->attempt);
}

static void set_array(Environment *env, const ArrayPart *array)
{
    static const char *const names[] = {"SLURM_ARRAY_JOB_ID",     "SLURM_ARRAY_TASK_ID",
                                        "SLURM_ARRAY_TASK_COUNT", "SLURM_ARRAY_TASK_MIN",
                                        "SLURM_ARRAY_TASK_MAX",   "SLURM_ARRAY_TASK_STEP"};
    const int64_t values[] = {
        array->id, idset_first(array->tasks), array->count, array->min, array->max, array->step};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (array->id)
            set_number(env, names[i], values[i]);
        else
            set_text(env, names[i], NULL);
}

/* The job may have been submitted from within a step. */
static void unset_step(Environment *env)
{
    static const char *const names[] = {
        "SLURM_STEP_ID",
        "SLURM_STEPID",
        "SLURM_STEP_GPUS",
        "SLURM_STEP_NODELIST",
        "SLURM_STEP_NUM_NODES",
        "SLURM_STEP_NUM_TASKS",
        "SLURM_STEP_TASKS_PER_NODE",
        "SLURM_LAUNCH_NODE_IPADDR",
        "SLURM_SRUN_COMM_HOST",
        "SLURM_UMASK",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        set_text(env, names[i], NULL);
}

static void set_nodes(Environment *env, const Job *job)
{
    static const char *const node_names[] = {"SLURM_JOB_NODELIST", "SLURM_NODELIST",
                                             "SLURMD_NODENAME", "SLURM_TOPOLOGY_ADDR", "HOSTNAME"};
    static const char *const first_task[] = {"SLURM_NODEID", "SLURM_PROCID", "SLURM_LOCALID",
                                             "SLURM_GTIDS", "SLURM_PRIO_PROCESS"};
    for (size_t i = 0; i < G_N_ELEMENTS(node_names); i++)
        set_text(env, node_names[i], job->node_list);
    for (size_t i = 0; i < G_N_ELEMENTS(first_task); i++)
        set_text(env, first_task[i], job->spec.kind == KIND_BATCH ? "0" : NULL);
    set_number(env, "SLURM_JOB_NUM_NODES", job->shape.nodes);
    set_number(env, "SLURM_NNODES", job->shape.nodes);
    set_text(env, "SLURM_NODE_ALIASES", "(null)");
    set_text(env, "SLURM_TOPOLOGY_ADDR_PATTERN", "node");
}

static void set_size(Environment *env, const Job *job)
{
    const ResourceRequest *asked = &job->spec.request;
    const Resources *has = &job->shape.each;
    set_number(env, "SLURM_CPUS_ON_NODE", has->cpus);
    set_number(env, "SLURM_JOB_CPUS_PER_NODE", has->cpus);
    set_number(env, "SLURM_TASKS_PER_NODE", job_task_count(job));
    int64_t tasks = asked->tasks || asked->tasks_per_node ? job_task_count(job) : 0;
    set_if_given(env, "SLURM_NTASKS", tasks);
    set_if_given(env, "SLURM_NPROCS", tasks);
    set_if_given(env, "SLURM_NTASKS_PER_NODE", asked->tasks_per_node);
    set_if_given(env, "SLURM_CPUS_PER_TASK", asked->cpus_per_task);
    set_if_given(env, "SLURM_OVERCOMMIT", asked->overcommit);
    set_if_given(env, "SLURM_CPUS_PER_GPU", asked->cpus_per_gpu);
    set_if_given(env, "SLURM_MEM_PER_NODE", asked->memory ? has->memory / MIB : 0);
    set_if_given(env, "SLURM_MEM_PER_GPU", asked->memory_per_gpu / MIB);
    set_if_given(env, "SLURM_MEM_PER_CPU", job_memory_per_cpu(job) / MIB);
    set_if_given(env, "SLURM_GPUS", asked->gpus);
    set_if_given(env, "SLURM_GPUS_PER_TASK", asked->gpus_per_task);
    set_if_given(env, "SLURM_GPUS_ON_NODE", has->gpus);
}

/* CUDA numbers from 0 the GPUs that it can open. So behind a filter a job's are 0 to n-1, and
 * without one they have the machine's numbers. */
static void set_gpus(Environment *env, const Policy *policy, const Job *job, bool is_filtered)
{
    const Node *node = policy->nodes.all->pdata[job->allocations->node];
    g_autoptr(GString) indices = g_string_new(NULL);
    g_autoptr(GString) visible = g_string_new(NULL);
    g_autoptr(GString) uuids = g_string_new(NULL);
    for (unsigned i = 0, count = 0; i < node->machine.size.gpus; i++) {
        if (!(allocation_devices(job->allocations) & gpu_set_of(i)))
            continue;
        unsigned index = node->machine.gpus[i].index;
        g_string_append_printf(indices, "%s%u", count ? "," : "", index);
        g_string_append_printf(visible, "%s%u", count ? "," : "", is_filtered ? count : index);
        g_string_append_printf(uuids, "%s%s", count ? "," : "", node->machine.gpus[i].uuid);
        count++;
    }
    set_text(env, "SLURM_JOB_GPUS", indices->len ? indices->str : NULL);
    /* Empty hides every GPU; unset would show them all. */
    set_text(env, "CUDA_VISIBLE_DEVICES", visible->str);
    /* For NVIDIA's container toolkit. A UUID means the same inside the job and outside it. */
    set_text(env, "NVIDIA_VISIBLE_DEVICES", uuids->len ? uuids->str : "none");
    /* CUDA would otherwise number them fastest first, and the indices are NVML's. */
    set_text(env, "CUDA_DEVICE_ORDER", indices->len ? "PCI_BUS_ID" : NULL);
}

char **environment_for_job(const EngineSetup *setup, const Job *job, const Payload *payload,
                           bool is_filtered)
{
    Environment *env = g_ptr_array_new();
    set_identity(env, setup->policy, job);
    set_array(env, &job->array);
    set_nodes(env, job);
    set_size(env, job);
    set_gpus(env, setup->policy, job, is_filtered);
    unset_step(env);
    set_text(env, "SLURM_SUBMIT_DIR", payload->submit_dir);
    set_text(env, "SLURM_SUBMIT_HOST", g_get_host_name());
    set_text(env, "ENVIRONMENT", job->spec.kind == KIND_BATCH ? "BATCH" : NULL);
    set_text(env, "FATIA_SOCKET", setup->socket_path);
    g_ptr_array_add(env, NULL);
    return (char **)g_ptr_array_free(env, FALSE);
}
