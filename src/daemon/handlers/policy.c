/* policy.c - showing the policy in force, and the decisions that add to it. */
#include "daemon/handlers/handler.h"
#include "store/mirror.h"
#include "text/policy_text.h"

bool handle_policy_show(Context *ctx, GError **error)
{
    Language language;
    if (!language_parse(arg_option(ctx, "language"), &language, error))
        return false;
    JSON_SET(ctx->report, {"sections", policy_text(ctx->policy, ctx->live_policy, ctx->decisions,
                                                   ctx->viewer, ctx->now, language)});
    return true;
}

bool handle_decisions(Context *ctx, GError **error)
{
    g_autoptr(Decisions) decisions = store_decisions_for_slurm(ctx->store, error);
    if (!decisions)
        return false;
    ctx->records = g_byte_array_new();
    decisions_write(ctx->records, decisions);
    return true;
}
