/* salloc.c - gets a job, and runs a command or a shell in it. */
#include "base/log.h"
#include "client/gpu_binding.h"
#include "client/slurm_commands.h"
#include "client/submission.h"
#include "cmd/slurm/step/allocation.h"
#include "cmd/slurm/step/run.h"
#include "cmd/slurm/step/stepd.h"
#include "os/environment.h"
#include "os/rlimits.h"

#include <inttypes.h>
#include <sys/wait.h>

static const char usage[] =
    "Usage: salloc [OPTION]... [COMMAND [ARGUMENT]...]\n"
    "Get a job, and run a command or your shell in it. It is charged until that exits.\n"
    "\n"
    "  -I, --immediate[=SECONDS]  give up unless it starts at once, or within that time\n"
    "      --no-shell             return when it starts; use 'srun --jobid', then scancel\n"
    "  -Q, --quiet                print only errors\n"
    "\n"
    "The options for time, resources, names and dependencies are sbatch's.\n";

static int run_command(MonitorConnection *monitor, const JobSpec *spec, char **environment,
                       char **command, bool is_quiet)
{
    const char *shell = g_getenv("SHELL");
    char *fallback[] = {(char *)(shell && *shell ? shell : "/bin/sh"), NULL};
    g_auto(StepPlan) plan = {
        .argv = *command ? command : fallback,
        .environment = environment_overlay(g_strdupv(environment), monitor->hello.variables),
        .work_dir = g_strdup(spec->work_dir),
        .limits = rlimits_describe("ALL", NULL),
        .request = {g_strdup("interactive"), 1, 1, .overlaps = true, .is_interactive = true},
        .wants_terminal = terminal_is_ours(),
        .timeout = NEVER,
    };
    StepResult result = {0};
    g_autoptr(GError) error = NULL;
    if (!step_run(monitor, &plan, &result, &error))
        result.status = W_EXITCODE(command_error("%s", error->message), 0);
    if (!is_quiet)
        log_line(monitor->is_stopped ? "Job allocation %" PRId64 " has been revoked."
                                     : "Relinquishing job allocation %" PRId64,
                 monitor->id);
    monitor_release(monitor, result.status, result.is_interrupted && result.status);
    return shell_status(result.status);
}

int salloc(int argc, char **argv)
{
    JobOptions options = {SALLOC};
    g_autoptr(GError) error = NULL;
    int first = job_options_read(&options, FROM_COMMAND_LINE, argc, argv, &error);
    if (first >= 0 && submission_print_help(&options, usage))
        return 0;
    job_options_read_environment(&options);
    g_auto(JobSpec) spec = {0};
    g_auto(Payload) payload = {0};
    g_auto(GStrv) environment = g_get_environ();
    if (first < 0 || !submission_describe(&spec, &payload, &options, argv, &error) ||
        !binding_pass_on(&options, &environment, &error))
        return report_mistake(error);
    spec.kind = options.value[OPT_NO_SHELL] ? KIND_DETACHED : KIND_INTERACTIVE;
    if (!spec.name)
        spec.name = g_strdup(spec.kind == KIND_DETACHED ? "no-shell" : "interactive");

    int64_t id = 0;
    g_autoptr(MonitorConnection) monitor =
        allocation_obtain(&spec, &payload, &options, &id, &error);
    if (!monitor)
        return report_refusal(id ? "Unable to allocate resources" : "Job submit/allocate failed",
                              error);
    if (!options.value[OPT_QUIET])
        log_line("Granted job allocation %" PRId64, id);
    return spec.kind == KIND_DETACHED
               ? 0
               : run_command(monitor, &spec, environment, argv + first, options.value[OPT_QUIET]);
}
