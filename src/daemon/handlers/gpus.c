/* gpus.c - withholding a GPU from new jobs, and giving it back. */
#include "store/gpus.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/handlers/handler.h"
#include "daemon/tracker/tracker.h"

/* Finds the GPU whose index or UUID is the first argument. */
static const Gpu *find_gpu(const Context *ctx, GError **error)
{
    if (!ctx->daemon->local)
        return fail_null(error, ERROR_FAILED, NOT_OUR_JOBS);
    const Machine *machine = &((const Node *)ctx->policy->nodes.all->pdata[0])->machine;
    const char *name = ctx->command->args[0];
    for (const Gpu *gpu = machine->gpus; gpu < machine->gpus + machine->size.gpus; gpu++)
        if (g_str_equal(name, alert_printf(ctx->alerts, "%u", gpu->index)) ||
            g_ascii_strcasecmp(name, gpu->uuid) == 0)
            return gpu;
    return fail_null(
        error, ERROR_FAILED,
        "there is no GPU '%s'; give an index or a UUID that 'fatia status --json' lists",
        alert_excerpt(ctx->alerts, name));
}

static void record_outcome(Context *ctx, const Gpu *gpu, const char *outcome)
{
    g_autofree char *subject = g_strdup_printf("GPU %u", gpu->index);
    audit_record(ctx, (AuditEntry){.subject = subject}, "%s is %s", gpu->uuid, outcome);
    log_line("GPU %u (%s) is %s, by %s", gpu->index, gpu->uuid, outcome, ctx->caller_name);
    JSON_SET(ctx->report, {"index", json_integer(gpu->index)}, {"uuid", json_of_text(gpu->uuid)},
             {"state", json_string(outcome)});
    ctx->affects_jobs = true;
}

bool handle_withhold(Context *ctx, GError **error)
{
    const Gpu *gpu = find_gpu(ctx, error);
    if (!gpu)
        return false;
    if (gpu_is_missing(gpu) && !gpu->model)
        return fail(error, ERROR_FAILED,
                    "GPU %u has never answered, and is withheld already; try again when it does",
                    gpu->index);
    g_autofree char *reason = text_printable(arg_option(ctx, "reason"));
    store_set_withholding(ctx->store, &(Withholding){.name = gpu->uuid,
                                                     .reason = reason,
                                                     .user = (char *)ctx->caller_name,
                                                     .since = ctx->now,
                                                     .cause = CAUSE_ADMIN});
    record_outcome(ctx, gpu, "withheld");
    return true;
}

bool handle_resume(Context *ctx, GError **error)
{
    const Gpu *gpu = find_gpu(ctx, error);
    if (!gpu)
        return false;
    const Drain *drain = engine_find_drain(ctx->engine, gpu->uuid, DRAIN_GPU);
    if (!drain)
        return fail(error, ERROR_FAILED, "GPU %u is not withheld", gpu->index);
    if (!tracker_resume_gpu(ctx->daemon->tracker, gpu, error))
        return false;
    JSON_SET(ctx->report, {"reason", json_of_text(drain->reason)});
    record_outcome(ctx, gpu, gpu_is_missing(gpu) ? "forgotten" : "resumed");
    return true;
}
