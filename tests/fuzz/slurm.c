/* What Slurm's commands print. A line like "$squeue" begins the output of the first command whose
 * words have that in them, and "|" ends a cell. */
#include "base/foreach.h"
#include "fuzz.h"
#include "slurmctl/export.h"
#include "slurmctl/read_config.h"
#include "slurmctl/read_jobs.h"
#include "slurmctl/reasons.h"
#include "slurmctl/reservations.h"

#include <string.h>

static char **outputs;

/* In place of GLib's, so that nothing is run. */
gboolean g_spawn_sync(const char *folder, char **argv, char **environment, GSpawnFlags flags,
                      GSpawnChildSetupFunc setup, void *context, char **out, char **errors,
                      int *status, GError **error)
{
    g_autofree char *command = g_strjoinv(" ", argv);
    GString *text = g_string_new(NULL);
    for (char **output = outputs; *output && !text->len; output++) {
        g_autofree char *words = g_strndup(*output, strcspn(*output, "\n"));
        if (*words && strstr(command, words))
            g_string_assign(text, *output + strlen(words));
    }
    enum { MARK_LENGTH = 18 };
    const char *own = strchr(command, '|');
    g_autofree char *mark = own && g_ascii_isxdigit(own[1]) ? g_strndup(own, MARK_LENGTH) : NULL;
    if (mark)
        g_string_replace(text, "|", mark, 0);
    *status = g_str_has_prefix(text->str, "\nerror") << 8;
    *out = g_string_free(text, FALSE);
    *errors = g_strdup("");
    return TRUE;
}

static void read_jobs(int version)
{
    g_autoptr(GPtrArray) slurm_jobs = slurm_jobs_create();
    succeeds(slurm_read_queue(slurm_jobs, version, true, &error));
    succeeds(slurm_read_ended(slurm_jobs, NOW - DAY, NOW, &error));
    FOR_EACH(const SlurmJob, slurm_job, slurm_jobs) {
        const Job *job = slurm_job->job;
        Resources total = job_total(job);
        require(job->shape.nodes > 0 && total.cpus > 0 && total.memory >= 0 && total.gpus >= 0);
        require(job->shape.time_limit > 0 && job->billing >= 0 && slurm_job->totals.cpu_time >= 0);
        require(job_has_ended(job) ? job->end_time >= job->start_time : !job->end_time);
        require(job_elapsed(job, NOW) <= UINT32_MAX * SECOND);
        if (slurm_job->reason)
            g_free(slurm_explain(slurm_job->reason));
    }
}

void fuzz_slurm(const GString *input)
{
    g_autofree char *text = g_strconcat("\n", input->str, NULL);
    outputs = g_strsplit(text, "\n$", -1);
    g_autoptr(json_t) setup = NULL;
    g_autoptr(GPtrArray) usage = NULL;
    g_autoptr(Decisions) decisions = decisions_create();
    if (succeeds(setup = slurm_read_config(&error))) {
        g_auto(Export) export = slurm_export(setup, decisions, NOW);
        require(export.policy || export.omissions);
        if (export.policy)
            slurm_merge_reservations(decisions, config_reservations(setup), export.policy);
    }
    succeeds(usage = slurm_read_usage(&error));
    read_jobs(setup ? config_version(setup) : 0);
    g_strfreev(outputs);
}
