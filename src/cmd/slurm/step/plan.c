#include "cmd/slurm/step/plan.h"

#include "os/environment.h"

#include <inttypes.h>
#include <sys/stat.h>

static char **set_number(char **environment, const char *name, int64_t number)
{
    return environment_set(environment, name, "%" PRId64, number);
}

/* Returns part of a variable that lists the job's GPUs. `granted` chooses those of the step, where
 * 0 means all, and `own` chooses among those. */
static char *pick_gpus(const MonitorConnection *monitor, const char *name, GpuSet granted,
                       GpuSet own)
{
    const char *list = monitor_variable(monitor, name);
    g_auto(GStrv) all = g_strsplit(list ? list : "", ",", MAX_GPUS);
    GString *picked = g_string_new(NULL);
    for (int64_t i = 0, in_step = 0; all[i]; i++)
        if ((!granted || (granted & gpu_set_of(i))) && (own & gpu_set_of(in_step++)))
            g_string_append_printf(picked, "%s%s", picked->len ? "," : "", all[i]);
    return g_string_free(picked, FALSE);
}

static char **set_visible_gpus(char **environment, const MonitorConnection *monitor, GpuSet granted,
                               GpuSet own)
{
    g_autofree char *numbers = pick_gpus(monitor, "CUDA_VISIBLE_DEVICES", granted, own);
    g_autofree char *uuids = pick_gpus(monitor, "NVIDIA_VISIBLE_DEVICES", granted, own);
    environment = g_environ_setenv(environment, "CUDA_VISIBLE_DEVICES", numbers, TRUE);
    if (!monitor_variable(monitor, "NVIDIA_VISIBLE_DEVICES"))
        return environment; /* the job began under an older version */
    return g_environ_setenv(environment, "NVIDIA_VISIBLE_DEVICES", *uuids ? uuids : "none", TRUE);
}

static char **set_gpus(char **environment, const MonitorConnection *monitor, GpuSet granted)
{
    g_autofree char *indices = pick_gpus(monitor, "SLURM_JOB_GPUS", granted, ~(GpuSet)0);
    if (*indices)
        environment = g_environ_setenv(environment, "SLURM_STEP_GPUS", indices, TRUE);
    if (!granted) /* the step shares the job's GPUs, and keeps a script's choice of them */
        return environment;
    environment = set_number(environment, "SLURM_GPUS_ON_NODE", gpu_set_count(granted));
    return set_visible_gpus(environment, monitor, granted, ~(GpuSet)0);
}

void plan_add_variables(StepPlan *plan, const MonitorConnection *monitor, const StepGrant *grant)
{
    static const char *const task_counts[] = {"SLURM_NTASKS", "SLURM_NPROCS",
                                              "SLURM_TASKS_PER_NODE", "SLURM_STEP_NUM_TASKS",
                                              "SLURM_STEP_TASKS_PER_NODE"};
    static char *const constants[] = {"SLURM_NODEID=0",
                                      "SLURM_PRIO_PROCESS=0",
                                      "SLURM_STEP_NUM_NODES=1",
                                      "SLURM_LAUNCH_NODE_IPADDR=127.0.0.1",
                                      "SLURM_SRUN_COMM_HOST=127.0.0.1",
                                      NULL};
    if (plan->request.is_interactive)
        return;
    char **environment = environment_overlay(plan->environment, constants);
    for (size_t i = 0; i < G_N_ELEMENTS(task_counts); i++)
        environment = set_number(environment, task_counts[i], plan->request.tasks);
    g_autoptr(GString) ranks = g_string_new("0");
    for (int64_t task = 1; task < plan->request.tasks; task++)
        g_string_append_printf(ranks, ",%" PRId64, task);
    mode_t mask = umask(0);
    umask(mask);
    environment = environment_set(environment, "SLURM_GTIDS", "%s", ranks->str);
    environment = environment_set(environment, "SLURM_UMASK", "%04o", mask);
    environment = environment_set(environment, "SLURM_STEP_NODELIST", "%s",
                                  monitor_variable(monitor, "SLURM_JOB_NODELIST"));
    environment = set_number(environment, "SLURM_STEP_ID", grant->number);
    environment = set_number(environment, "SLURM_STEPID", grant->number);
    plan->environment = set_gpus(environment, monitor, (GpuSet)grant->gpus);
}

char **plan_task_variables(const StepPlan *plan, const MonitorConnection *monitor,
                           const StepGrant *grant, int64_t task)
{
    if (plan->request.is_interactive)
        return NULL;
    char **variables = set_number(set_number(NULL, "SLURM_PROCID", task), "SLURM_LOCALID", task);
    int64_t count = grant->gpus ? gpu_set_count((GpuSet)grant->gpus)
                                : monitor_variable_number(monitor, "SLURM_GPUS_ON_NODE");
    if (plan->binding.kind == BIND_NONE || count == 0)
        return variables;
    return set_visible_gpus(variables, monitor, (GpuSet)grant->gpus,
                            binding_gpus(&plan->binding, task, count));
}

void plan_clear(StepPlan *plan)
{
    g_strfreev(plan->environment);
    g_free(plan->work_dir);
    g_free(plan->limits);
    record_clear(step_request_fields, &plan->request);
}
