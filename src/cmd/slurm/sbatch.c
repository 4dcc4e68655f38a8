/* sbatch.c - submits a batch script. */
#include "base/error.h"
#include "base/foreach.h"
#include "base/log.h"
#include "client/batch.h"
#include "client/slurm_commands.h"
#include "client/submission.h"
#include "client/why.h"
#include "model/mail.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: sbatch [OPTION]... [SCRIPT [ARGUMENT]...]\n"
    "Submit a script, from a file or standard input. Options may also be given in #SBATCH lines.\n"
    "\n"
    "  -t, --time 1:30:00       minutes, M:S, H:M:S, D-H, D-H:M or D-H:M:S\n"
    "  -G, --gpus [TYPE:]N      also --gres gpu[:TYPE]:N, --gpus-per-node, --gpus-per-task\n"
    "  -c, --cpus-per-task N    also -n --ntasks, --ntasks-per-node, --cpus-per-gpu\n"
    "      --mem 16G            also --mem-per-cpu, --mem-per-gpu\n"
    "      --exclusive          keep other jobs off the node, and pay for all of it\n"
    "  -p, --partition NAME     -q, --qos NAME      -A, --account NAME\n"
    "  -J, --job-name NAME      --comment TEXT      -D, --chdir DIR\n"
    "  -o, --output PATTERN     -e, --error, -i, --input; %j is the id, %x the name\n"
    "      --open-mode append   --export ALL|NONE|NAME[=VALUE],...\n"
    "      --get-user-env       start from the variables of a new login shell\n"
    "      --propagate=NOFILE   pass on only these of your ulimits; ALL by default, or NONE\n"
    "      --wrap COMMAND       run a command instead of a script\n"
    "  -a, --array 0-99%4       many tasks, 4 at a time; %A is the array, %a the task\n"
    "  -d, --dependency afterok:7:8    also after, afterany, afternotok, aftercorr, singleton\n"
    "  -b, --begin 22:00        also now+2hours, 2031-06-30T14:20; --deadline TIME\n"
    "      --signal [B:]USR1@90 warn the steps, or with B: the script, before the time limit\n"
    "      --requeue            run it again if the machine fails; --no-requeue\n"
    "      --test-only          say when it would start; 'fatia cost' says more\n"
    "  -H, --hold               wait for 'scontrol release'\n"
    "      --nice[=N]           give way to other jobs\n"
    "  -W, --wait               return when the job ends, with its exit code\n"
    "      --parsable           print only the id\n";

static void print_warnings(const Batch *batch)
{
    g_auto(GStrv) addresses = mail_addresses_in(batch->spec.mail_user);
    FOR_EACH(const char, warning, batch->script.warnings)
        log_line("warning: %s", warning);
    if (batch->spec.mail_user && !addresses)
        log_line("warning: --mail-user=%s is not an email address, so your default one is used",
                 batch->spec.mail_user);
    const char *const logs[] = {batch->spec.output, batch->spec.errors};
    for (size_t i = 0; i < G_N_ELEMENTS(logs); i++)
        if (logs[i] && (*logs[i] == '~' || strchr(logs[i], '$')))
            log_line(
                "warning: ~ and $NAME are not expanded in %s, so the log gets exactly that name",
                logs[i]);
    g_autofree char *ignored = job_options_list_ignored(&batch->options);
    if (ignored)
        log_line("warning: these options have no effect here, and are ignored: %s", ignored);
}

/* Waits for a job to end, and returns its exit code, or the highest of an array. */
static int wait_for(int64_t id)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(JobList) list = client_await(MESSAGE_AWAIT, id, NEVER, &error);
    if (!list)
        return command_error("%s", error->message);
    unsigned status = 0;
    FOR_EACH(const JobRow, row, list->jobs)
        status = MAX(status, MAX(row->job.exit_code, row->job.state != JOB_COMPLETED));
    return (int)status;
}

int sbatch(int argc, char **argv)
{
    g_auto(Batch) batch = {.options.submitter = SBATCH};
    const JobOptions *options = &batch.options;
    g_autoptr(GError) error = NULL;
    int first = job_options_read(&batch.options, FROM_COMMAND_LINE, argc, argv, &error);
    if (first >= 0 && submission_print_help(options, usage))
        return 0;
    if (first < 0 || !batch_read(&batch, argv, first, &error) || !batch_check_files(&batch, &error))
        return error->code == ERROR_UNREACHABLE
                   ? report_refusal("Batch job submission failed", error)
                   : report_mistake(error);
    /* Warnings go only to a terminal, since some programs read the job's id from both streams. */
    bool may_warn = isatty(STDERR_FILENO) && !options->value[OPT_QUIET];
    if (may_warn)
        print_warnings(&batch);
    if (options->value[OPT_TEST_ONLY])
        return submission_test(&batch.spec);

    g_autoptr(JobList) accepted = client_submit(&batch.spec, &batch.payload, &error);
    if (!accepted)
        return report_refusal("Batch job submission failed", error);
    const Job *job = &((const JobRow *)accepted->jobs->pdata[0])->job;
    int64_t id = job->array.id ? job->array.id : job->id;
    if (job->eligibility == ELIGIBLE_NEVER && may_warn)
        why_log_wait(job->id, "warning: ", NULL);
    if (options->value[OPT_PARSABLE] || !options->value[OPT_QUIET])
        printf("%s%" PRId64 "\n", options->value[OPT_PARSABLE] ? "" : "Submitted batch job ", id);
    fflush(stdout);
    return options->value[OPT_WAIT] ? wait_for(id) : 0;
}
