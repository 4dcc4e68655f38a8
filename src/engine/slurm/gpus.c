/* gpus.c - the GPUs of jobs, on a Slurm whose AccountingStorageTRES lacks gres/gpu.
 *
 * There, squeue shows only what a job asked for, and not with every option. So scontrol is asked
 * once about each run, and `held_gpus` keeps its answer for as long as the run lasts. */
#include "engine/slurm/poll.h"

#include "base/foreach.h"

#include <inttypes.h>

/* One poll asks for this long. Until a later one, the other jobs count with what they requested. */
#define TIME_BUDGET (2 * SECOND)

bool cluster_has_gpus(const Policy *live)
{
    FOR_EACH(const Node, node, live->nodes.all)
        if (node->machine.size.gpus > 0)
            return true;
    return false;
}

/* Returns how many GPUs a job holds, or -1 if that is unknown. It adds the run to `running`. */
static int64_t find_held_gpus(const Poll *poll, const Job *job, Duration deadline,
                              GHashTable *running)
{
    char *run = g_strdup_printf("%" PRId64 " %" PRId64, job->id, job->start_time);
    g_hash_table_add(running, run);
    void *known = NULL;
    if (g_hash_table_lookup_extended(poll->held_gpus, run, NULL, &known))
        return (int64_t)GPOINTER_TO_SIZE(known);
    int64_t count = g_get_monotonic_time() < deadline ? slurm_read_held_gpus(job->id) : -1;
    if (count >= 0)
        g_hash_table_insert(poll->held_gpus, g_strdup(run), GSIZE_TO_POINTER(count));
    return count;
}

static gboolean has_ended(void *run, void *count, void *running)
{
    return !g_hash_table_contains(running, run);
}

void poll_count_gpus(Poll *poll)
{
    Duration deadline = g_get_monotonic_time() + TIME_BUDGET;
    g_autoptr(GHashTable) running = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH(SlurmJob, slurm_job, poll->queue) {
        const Job *job = slurm_job->job;
        if (job->spec.request.gpus || job_has_ended(job))
            continue;
        bool must_ask = job->state == JOB_RUNNING && !poll->tracks_gpus && poll->held_gpus;
        int64_t held = must_ask ? find_held_gpus(poll, job, deadline, running) : 0;
        if (held > 0 || slurm_job->asked_gpus > 0)
            slurm_job_set_gpus(slurm_job, MAX(held, slurm_job->asked_gpus));
    }
    if (poll->held_gpus && !poll->queue_fault)
        g_hash_table_foreach_remove(poll->held_gpus, has_ended, running);
}
