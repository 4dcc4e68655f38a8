/* xids.c - what each of the driver's Xid errors calls for, after NVIDIA's catalogue. */
#include "base/log.h"
#include "daemon/tracker/internal.h"

/* A program can cause a context switch timeout, so it counts against the GPU only if it recurs. */
enum { XID_TIMEOUT = 109, MAX_TIMEOUTS = 3 };
#define TIMEOUT_WINDOW DAY

/* Xid 154 is not here: it announces the recovery action, which every reading includes. */
static GpuCause cause_of(unsigned xid)
{
    static const unsigned need_reset[] = {46,  62,  64,  79,  95,  110, 119,
                                          120, 136, 140, 143, 155, 156, 158};
    for (size_t i = 0; i < G_N_ELEMENTS(need_reset); i++)
        if (xid == need_reset[i])
            return CAUSE_XID_RESET;
    return xid == 48 || xid == 74 ? CAUSE_XID_INSPECT : CAUSE_NONE;
}

/* Whether running the program again is all that the Xid calls for. */
static bool harms_only_the_job(unsigned xid)
{
    return xid == 13 || xid == 31 || xid == 68 || xid == 94;
}

static bool count_timeout(TrackedGpu *card, Duration now)
{
    if (card->timeouts == 0 || now - card->first_timeout > TIMEOUT_WINDOW) {
        card->first_timeout = now;
        card->timeouts = 0;
    }
    card->timeouts = (card->timeouts + 1) % MAX_TIMEOUTS;
    return card->timeouts == 0;
}

/* An Xid often ends its job, so a run that has just left the GPU comes before one that has it. */
static Job *find_job(const Tracker *tracker, const GpuResult *answer, const Gpu *gpu)
{
    const TrackedRun *found = gpus_find_holder(tracker, gpu->uuid);
    FOR_EACH_VALUE(const TrackedRun, run, tracker->runs)
        if (run->stats->ended_at && (run->owed & gpu_set_of(answer->card)))
            found = run;
    return found ? store_find_job(tracker->daemon->store, found->stats->id) : NULL;
}

void xids_take_answer(Tracker *tracker, const AlertContext *alerts, const GpuResult *answer)
{
    const Gpu *gpu = &tracker->daemon->machine.gpus[answer->card];
    const GArray *xids = answer->info.xids;
    TrackedGpu *card = &tracker->known[answer->card];
    g_autoptr(Job) job = xids->len > 0 ? find_job(tracker, answer, gpu) : NULL;
    for (guint i = 0; i < xids->len; i++) {
        unsigned xid = g_array_index(xids, unsigned, i);
        if (i > 0 && xid == g_array_index(xids, unsigned, i - 1))
            continue; /* one fault often gives a burst */
        log_line("GPU %u (%s) reported Xid %u", gpu->index, gpu->uuid, xid);
        GpuCause cause = cause_of(xid);
        if (xid == XID_TIMEOUT && count_timeout(card, answer->asked))
            cause = CAUSE_XID_RESET;
        if (cause != CAUSE_NONE)
            health_note_incident(card, cause,
                                 g_strdup_printf("GPU %u reported Xid %u, a fault of the hardware",
                                                 gpu->index, xid));
        if (job && (harms_only_the_job(xid) || (cause != CAUSE_NONE && job_has_ended(job))))
            alert_job_xid(alerts, job, gpu, xid, cause != CAUSE_NONE);
    }
}
