/* cancel.c - running scancel, while the loop goes on. */
#include "base/error.h"
#include "base/foreach.h"
#include "engine/slurm/state.h"
#include "model/array.h"
#include "os/task.h"
#include "slurmctl/command.h"

/* Shorter than the time for which the dashboard waits for the daemon. */
#define CANCEL_TIMEOUT (15 * SECOND)

enum { MAX_CANCELS_AT_ONCE = 32, JOBS_PER_COMMAND = 500 };

typedef struct {
    Mirror *mirror;
    GPtrArray *labels;
    guint count; /* of those that Slurm has cancelled */
    GError *failure;
    CancelCallback *on_done;
    void *context;
} Cancel;

static void run_scancel(void *data, const atomic_bool *is_cancelled)
{
    Cancel *cancel = data;
    while (cancel->count < cancel->labels->len) {
        guint end = MIN(cancel->count + JOBS_PER_COMMAND, cancel->labels->len);
        g_auto(GStrv) argv = g_strdupv((char **)ARGV("scancel"));
        for (guint i = cancel->count; i < end; i++)
            strv_add(&argv, cancel->labels->pdata[i]);
        g_autofree char *output =
            slurm_run((const char *const *)argv, CANCEL_TIMEOUT, &cancel->failure);
        if (!output)
            return;
        cancel->count = end;
    }
}

static void on_scancel_done(void *data)
{
    Cancel *cancel = data;
    Mirror *mirror = cancel->mirror;
    mirror->cancels--;
    mirror->due = MIN(mirror->due, mirror->earliest);
    /* A controller that hangs may still act on the request when it comes back. */
    g_prefix_error(&cancel->failure,
                   "Slurm has not confirmed the cancel, so check the job again later: ");
    cancel->on_done(cancel->context, cancel->count, cancel->failure);
    g_ptr_array_unref(cancel->labels);
    g_clear_error(&cancel->failure);
    g_free(cancel);
}

bool mirror_cancel(Mirror *mirror, const GPtrArray *jobs, CancelCallback *on_done, void *context,
                   GError **error)
{
    if (mirror->staleness.cause || mirror->cancels >= MAX_CANCELS_AT_ONCE)
        return fail(error, ERROR_FAILED, "Slurm does not answer; try again later");
    Cancel *cancel = NEW(Cancel, .mirror = mirror, .labels = g_ptr_array_new_with_free_func(g_free),
                         .on_done = on_done, .context = context);
    FOR_EACH(const Job, job, jobs) {
        Job plain = *job;
        plain.array.throttle = 0;
        g_ptr_array_add(cancel->labels, job_label(&plain));
    }
    mirror->cancels++;
    task_start(run_scancel, on_scancel_done, cancel);
    return true;
}
