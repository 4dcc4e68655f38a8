/* seff.c - shows how much of its resources a job used. */
#include "base/foreach.h"
#include "base/idset.h"
#include "base/size.h"
#include "base/text.h"
#include "client/slurm_commands.h"
#include "os/user.h"
#include "syntax/job_ref.h"

#include <inttypes.h>
#include <stdio.h>

static const char usage[] =
    "Usage: seff ID\n"
    "Show how much of its CPUs, memory and GPUs a job used. 'fatia job ID' says more.\n";

static char *describe_size(double bytes)
{
    const char *unit = "MGT";
    for (bytes /= MIB; bytes >= 1024 && unit[1]; unit++)
        bytes /= 1024;
    return g_strdup_printf("%.2f %cB", bytes, *unit);
}

static void print_identity(const JobRow *row)
{
    const Job *job = &row->job;
    g_autofree char *group = group_name(job->gid);
    printf("Job ID: %" PRId64 "\n", job->id);
    if (job->array.id)
        printf("Array Job ID: %" PRId64 "_%" PRId64 "\n", job->array.id,
               idset_first(job->array.tasks));
    printf("Cluster: %s\nUser/Group: %s/%s\nState: %s", row->list->site.cluster, job->user, group,
           job_state_name(job->state));
    if (job_has_ended(job))
        printf(" (exit code %u)", job->exit_code);
    if (job_total(job).cpus == 1)
        printf("\nCores: 1\n");
    else
        printf("\nNodes: %" PRId64 "\nCores per node: %" PRId64 "\n", job->shape.nodes,
               job->shape.each.cpus);
}

static void print_efficiency(const char *name, double fraction, char *whole)
{
    if (isfinite(fraction))
        printf("%s Efficiency: %.2f%% of %s\n", name, 100 * fraction, whole);
    else
        printf("%s Efficiency: unknown\n", name);
    g_free(whole);
}

static void print_use(const JobRow *row)
{
    const ResourceUse *use = &row->use;
    Resources has = job_total(&row->job);
    Duration elapsed = job_elapsed(&row->job, row->list->site.now);
    g_autofree char *wall = duration_format_clock(elapsed);
    g_autofree char *core_wall = duration_format_clock(elapsed * has.cpus);
    g_autofree char *cpu = isnan(use->cpu_seconds)
                               ? g_strdup("unknown")
                               : duration_format_clock(llround(use->cpu_seconds) * SECOND);
    g_autofree char *memory =
        isnan(use->peak_memory) ? g_strdup("unknown") : describe_size(use->peak_memory);
    printf("CPU Utilized: %s\n", cpu);
    print_efficiency("CPU", use->cpu_seconds / use->seconds / (double)has.cpus,
                     g_strconcat(core_wall, " core-walltime", NULL));
    printf("Job Wall-clock time: %s\nMemory Utilized: %s\n", wall, memory);
    print_efficiency("Memory", use->peak_memory / (double)has.memory,
                     describe_size((double)has.memory));
    if (has.gpus)
        print_efficiency("GPU", use->gpu_busy_seconds / use->gpu_seconds,
                         text_count(has.gpus, "GPU"));
}

int seff(int argc, char **argv)
{
    bool wants_help = false;
    const SlurmOption options[] = {
        {"help", 'h', FLAG, .flag = &wants_help}, {"debug", 'd', FLAG}, {0}};
    char **ids = command_read_options(argc, argv, usage, options);
    if (wants_help)
        return fputs(usage, stdout) < 0;
    g_auto(JobRef) ref = {0};
    if (g_strv_length(ids) != 1 || !job_ref_parse(*ids, &ref))
        return command_error("name one job, as in 'seff 7' or 'seff 7_2'");

    g_autoptr(JobList) list =
        list_or_exit(&(JobFilter){ids, .states = ALL_STATES, .with_steps = true});
    const JobRow *chosen = NULL;
    FOR_EACH(const JobRow, row, list->jobs)
        if (!chosen || row->job.id == ref.id)
            chosen = row;
    if (!chosen) {
        fputs("Job not found.\n", stderr);
        return 2;
    }
    print_identity(chosen);
    if (chosen->job.start_time)
        print_use(chosen);
    else
        puts("It has not run, so it has used nothing.");
    return 0;
}
