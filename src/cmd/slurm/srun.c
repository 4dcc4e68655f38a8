/* srun.c - runs a command as a step of an existing job, or of a new one. */
#include "base/error.h"
#include "base/log.h"
#include "base/size.h"
#include "client/environment.h"
#include "client/resource_options.h"
#include "client/slurm_commands.h"
#include "client/submission.h"
#include "cmd/slurm/step/allocation.h"
#include "cmd/slurm/step/run.h"
#include "cmd/slurm/step/stepd.h"
#include "os/environment.h"
#include "os/rlimits.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_TASKS = 8192 };

static const char usage[] =
    "Usage: srun [OPTION]... COMMAND [ARGUMENT]...\n"
    "Run a command as a step: of the job that srun is in, or else of a job of its own.\n"
    "\n"
    "      --pty                give it a terminal, as in 'srun --gpus 1 --pty bash'\n"
    "      --jobid ID           run it in one of your running jobs\n"
    "  -n, --ntasks N           run N copies, each with its SLURM_PROCID\n"
    "  -l, --label              begin each line with its task's number\n"
    "  -u, --unbuffered         do not wait for whole lines\n"
    "  -o, --output PATTERN     -e, --error, -i, --input; %t is the task, %s the step\n"
    "  -K, --kill-on-bad-exit   stop the other tasks when one fails; -W, --wait SECONDS\n"
    "      --overlap            do not wait for the CPUs and GPUs of other steps\n"
    "  -I, --immediate[=SECONDS]  give up unless it starts at once, or within that time\n"
    "\n"
    "The options for time, resources, names and dependencies are sbatch's.\n";

/* Whether srun has made the step's job, runs inside it, or has named it from outside. */
typedef enum { JOB_OWN, JOB_AROUND, JOB_NAMED } Relation;

static bool is_on(const JobOptions *options, JobOption option)
{
    return options->value[option] && !g_str_equal(options->value[option], "0");
}

/* Sets the step's tasks, CPUs and GPUs. What the options leave open comes from the job, unless srun
 * is outside it. */
static void size_step(StepPlan *plan, const JobOptions *options, const ResourceRequest *asked,
                      const MonitorConnection *monitor, Relation relation)
{
    char **inherited = relation == JOB_AROUND ? environ : NULL;
    if (relation == JOB_OWN)
        inherited = monitor->hello.variables;
    StepRequest *request = &plan->request;
    int64_t job_cpus = monitor_variable_number(monitor, "SLURM_CPUS_ON_NODE");
    request->tasks = asked->tasks ? asked->tasks : asked->tasks_per_node;
    if (!request->tasks)
        request->tasks = MAX(environment_number(inherited, "SLURM_NTASKS"), 1);
    int64_t job_cpus_per_task = MAX(environment_number(inherited, "SLURM_CPUS_PER_TASK"), 1);
    request->cpus =
        request->tasks * (asked->cpus_per_task ? asked->cpus_per_task : job_cpus_per_task);
    if (request->cpus > job_cpus && !asked->cpus_per_task)
        request->cpus = request->tasks;
    if (options->value[OPT_OVERCOMMIT])
        request->cpus = MIN(request->cpus, job_cpus);
    request->is_exact = asked->cpus_per_task || options->value[OPT_EXACT] ||
                        (options->value[OPT_EXCLUSIVE] && relation != JOB_OWN);

    request->gpus = MAX(asked->gpus, asked->gpus_per_node);
    int64_t each = request->gpus ? 0 : environment_number(inherited, "SLURM_GPUS_PER_TASK");
    if (asked->gpus_per_task ||
        each * request->tasks > monitor_variable_number(monitor, "SLURM_GPUS_ON_NODE"))
        each = asked->gpus_per_task;
    request->gpus = MAX(request->gpus, each * request->tasks);
    if (each && !plan->binding.is_chosen)
        plan->binding = (GpuBinding){BIND_PER_TASK, .values = {each}};
    if (options->value[OPT_GRES] && !request->gpus) /* "none" */
        plan->binding = (GpuBinding){BIND_MASKS, .count = 1};
    /* A step within a step would otherwise wait for its own parent. */
    request->overlaps = options->value[OPT_OVERLAP] || options->value[OPT_PTY] ||
                        relation == JOB_NAMED ||
                        (relation == JOB_AROUND && g_getenv("SLURM_STEP_ID"));
}

static char **step_environment(const JobOptions *options, const ResourceRequest *asked,
                               const MonitorConnection *monitor, Relation relation)
{
    char **environment = export_environment(options->value[OPT_EXPORT]);
    if (relation != JOB_AROUND || !g_environ_getenv(environment, "FATIA_SOCKET"))
        environment = environment_overlay(environment, monitor->hello.variables);
    if (asked->cpus_per_task)
        environment =
            environment_set(environment, "SLURM_CPUS_PER_TASK", "%" PRId64, asked->cpus_per_task);
    if (asked->tasks_per_node)
        environment = environment_set(environment, "SLURM_NTASKS_PER_NODE", "%" PRId64,
                                      asked->tasks_per_node);
    return environment;
}

/* Fills in and checks as much of the plan as is known before there is a job. */
static bool begin_plan(StepPlan *plan, const JobOptions *options, char **command, GError **error)
{
    const char *const *value = options->value;
    g_autofree char *folder = g_get_current_dir();
    bool has_terminal = isatty(STDIN_FILENO) && !value[OPT_INPUT];
    *plan = (StepPlan){
        .argv = command,
        .work_dir = value[OPT_CHDIR] ? submission_absolute_path(folder, value[OPT_CHDIR])
                                     : g_steal_pointer(&folder),
        .request.name = options->source[OPT_JOB_NAME] == FROM_COMMAND_LINE
                            ? g_strdup(value[OPT_JOB_NAME])
                            : g_path_get_basename(*command),
        .streams = {{value[OPT_INPUT], value[OPT_OUTPUT], value[OPT_ERROR]},
                    is_on(options, OPT_LABEL),
                    is_on(options, OPT_UNBUFFERED)},
        .wants_terminal = value[OPT_PTY] && has_terminal,
        .kills_on_failure = is_on(options, OPT_KILL_ON_BAD_EXIT),
        .is_quiet = value[OPT_QUIET],
    };
    if (value[OPT_PTY] && !has_terminal && isatty(STDERR_FILENO))
        log_line("warning: --pty is ignored, since the input is not a terminal");
    plan->limits = rlimits_describe(value[OPT_PROPAGATE], error);
    if (!plan->limits)
        return false;
    int64_t seconds = 0;
    OpenMode mode = OPEN_DEFAULT;
    bool is_valid = (!is_on(options, OPT_STRAGGLER_WAIT) ||
                     request_read_count(options, OPT_STRAGGLER_WAIT, &seconds, error)) &&
                    submission_read_open_mode(options, &mode, error) &&
                    binding_read(options, &plan->binding, error) &&
                    allocation_read_timeout(options, &plan->timeout, error);
    plan->straggler_wait = seconds * SECOND;
    plan->streams.truncates =
        mode == OPEN_TRUNCATE || (mode == OPEN_DEFAULT && !g_getenv("SLURM_RESTART_COUNT"));
    return is_valid;
}

/* Without PMI each task would be rank 0 of 1, and the results silently wrong. */
static bool check_tasks(const JobOptions *options, int64_t tasks, GError **error)
{
    const char *mpi = options->value[OPT_MPI];
    if (mpi && !g_str_equal(mpi, "none") && tasks > 1)
        return fail(error, ERROR_FAILED,
                    "--mpi=%s cannot be used: Fatia has no PMI; start MPI programs with mpirun",
                    mpi);
    return tasks <= MAX_TASKS ||
           fail(error, ERROR_FAILED, "a step may have at most %d tasks", MAX_TASKS);
}

static StepResult run_in(MonitorConnection *monitor, StepPlan *plan, const JobOptions *options,
                         const ResourceRequest *asked, Relation relation)
{
    size_step(plan, options, asked, monitor, relation);
    plan->environment = step_environment(options, asked, monitor, relation);
    plan->time_limit = relation == JOB_OWN ? 0 : asked->time_limit;
    StepResult result = {0};
    g_autoptr(GError) error = NULL;
    if (asked->nodes > 1)
        fail(&error, ERROR_FAILED, "Only allocated 1 nodes asked for %" PRId64, asked->nodes);
    if (error || !check_tasks(options, plan->request.tasks, &error) ||
        !step_run(monitor, plan, &result, &error))
        result.status = W_EXITCODE(command_error("Unable to create step for job %" PRId64 ": %s",
                                                 monitor->id, error->message),
                                   0);
    return result;
}

static int run_alone(StepPlan *plan, JobOptions *options, char **argv)
{
    g_auto(JobSpec) spec = {0};
    g_auto(Payload) payload = {0};
    g_autoptr(GError) error = NULL;
    if (!submission_describe(&spec, &payload, options, argv, &error) ||
        !check_tasks(options, MAX(spec.request.tasks, spec.request.tasks_per_node), &error))
        return report_mistake(error);
    spec.kind = KIND_INTERACTIVE;
    if (!spec.name)
        spec.name = g_strdup(plan->request.name);
    spec.command = g_strdup(*plan->argv);
    if (options->value[OPT_TEST_ONLY])
        return submission_test(&spec);

    g_autoptr(MonitorConnection) monitor =
        allocation_obtain(&spec, &payload, options, &(int64_t){0}, &error);
    if (!monitor)
        return report_refusal("Unable to allocate resources", error);
    StepResult result = run_in(monitor, plan, options, &spec.request, JOB_OWN);
    monitor_release(monitor, result.status, result.is_interrupted && result.status);
    return shell_status(result.status);
}

/* Whether the job has the memory and the node that a step asks for. The monitor checks the CPUs and
 * GPUs. */
static bool fits_job(const JobSpec *wanted, const MonitorConnection *monitor)
{
    int64_t mib = MAX(monitor_variable_number(monitor, "SLURM_MEM_PER_NODE"),
                      MAX(monitor_variable_number(monitor, "SLURM_MEM_PER_CPU") *
                              monitor_variable_number(monitor, "SLURM_CPUS_ON_NODE"),
                          monitor_variable_number(monitor, "SLURM_MEM_PER_GPU") *
                              monitor_variable_number(monitor, "SLURM_GPUS_ON_NODE")));
    const char *node = wanted->initial.only_node;
    return wanted->request.memory / MIB <= mib &&
           (!node || g_strcmp0(node, monitor_variable(monitor, "SLURM_JOB_NODELIST")) == 0 ||
            g_str_equal(node, g_get_host_name()));
}

/* Runs the step in an existing job. `typed` is without the SLURM_ variables, since inside a job
 * they describe the job, not the step. */
static int run_within(StepPlan *plan, const JobOptions *typed, const char *id)
{
    g_auto(JobSpec) wanted = {0};
    g_autoptr(GError) error = NULL;
    if (!request_read(typed, true, &wanted, &error))
        return report_mistake(error);
    g_autoptr(MonitorConnection) monitor = monitor_connect(id, &error);
    if (!monitor) {
        command_error("Unable to confirm allocation for job %s: %s", id, error->message);
        return typed->value[OPT_JOB_ID] ? 1
                                        : command_error("for a job of its own, unset SLURM_JOB_ID");
    }
    if (!fits_job(&wanted, monitor))
        return command_error(
            "Unable to create step for job %s: Requested node configuration is not available", id);
    if (typed->value[OPT_TEST_ONLY])
        return 0;
    Relation relation =
        environment_number(environ, "SLURM_JOB_ID") == monitor->id ? JOB_AROUND : JOB_NAMED;
    return shell_status(run_in(monitor, plan, typed, &wanted.request, relation).status);
}

int srun(int argc, char **argv)
{
    JobOptions typed = {SRUN};
    g_autoptr(GError) error = NULL;
    int first = job_options_read(&typed, FROM_COMMAND_LINE, argc, argv, &error);
    if (first < 0)
        return report_mistake(error);
    if (submission_print_help(&typed, usage))
        return 0;
    if (g_strcmp0(typed.value[OPT_MPI], "list") == 0)
        return puts("MPI plugin types are...\n\tnone") < 0;
    if (first == argc) {
        log_line("fatal: No command given to execute.");
        return 1;
    }

    JobOptions options = typed;
    job_options_read_environment(&options);
    g_auto(StepPlan) plan = {0};
    if (!begin_plan(&plan, &options, argv + first, &error))
        return report_mistake(error);
    const char *id = typed.value[OPT_JOB_ID] ? typed.value[OPT_JOB_ID] : g_getenv("SLURM_JOB_ID");
    typed.value[OPT_OVERLAP] = options.value[OPT_OVERLAP];
    typed.value[OPT_OVERCOMMIT] = options.value[OPT_OVERCOMMIT];
    return id && *id ? run_within(&plan, &typed, id) : run_alone(&plan, &options, argv);
}
