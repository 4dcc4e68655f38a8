#include "cli/step/allocation.h"

#include "base/error.h"
#include "base/log.h"
#include "cli/client.h"
#include "cli/slurm/request.h"
#include "cli/story.h"

#include <inttypes.h>

bool allocation_read_patience(const JobOptions *options, Duration *patience, GError **error)
{
    const char *text = options->value[OPT_IMMEDIATE];
    int64_t seconds = 1;
    bool is_valid = !text || !*text || request_read_count(options, OPT_IMMEDIATE, &seconds, error);
    *patience = text ? seconds * SECOND : NEVER;
    return is_valid;
}

static void announce_queued(int64_t id)
{
    log_line("job %" PRId64 " queued and waiting for resources", id);
}

static void announce_pending(int64_t id)
{
    log_line("Pending job allocation %" PRId64, id);
    announce_queued(id);
}

Visit *allocation_obtain(const Job *job, const Payload *payload, const JobOptions *options,
                         int64_t *id, GError **error)
{
    Duration patience = 0;
    g_autoptr(JobList) accepted = allocation_read_patience(options, &patience, error)
                                      ? client_submit(job, payload, error)
                                      : NULL;
    if (!accepted)
        return NULL;
    *id = ((const Listed *)accepted->jobs->pdata[0])->job.id;
    bool has_waited =
        !options->value[OPT_QUIET] && patience > SECOND &&
        story_log_wait(*id, "", options->submitter == SALLOC ? announce_pending : announce_queued);

    g_autoptr(JobList) started = client_await(MESSAGE_CLAIM, *id, patience, error);
    if (!started)
        return NULL;
    const Job *run = &((const Listed *)started->jobs->pdata[0])->job;
    if (job_has_ended(run)) {
        fail(error, ERROR_JOB_ENDED, "Job allocation %" PRId64 " has been revoked: %s", *id,
             run->failure ? run->failure : job_state_name(run->state));
        return NULL;
    }
    g_autofree char *text = g_strdup_printf("%" PRId64, *id);
    Visit *visit = visit_open(text, error);
    if (visit && job->kind == KIND_ATTENDED)
        visit_attend(visit);
    if (visit && has_waited)
        log_line("job %s has been allocated resources", text);
    return visit;
}
