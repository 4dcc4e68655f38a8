/* quotas.c - showing quotas, and topping them up. */
#include "base/decimal.h"
#include "daemon/handlers/handler.h"

#include <math.h>
#include <string.h>

#define MAX_TOP_UP 1e9

json_t *quota_to_json(const Context *ctx, const char *user)
{
    Quota quota = engine_quota(ctx->engine, user);
    quota.limit = quota_limit(ctx->policy, ctx->decisions, user);
    double available = MAX(quota.limit - quota.used - quota.held, 0);
    return JSON_OF({"user", json_of_text(user)}, {"limit_gpu_hours", json_of_number(quota.limit)},
                   {"used_gpu_hours", json_real(quota.used)},
                   {"held_gpu_hours", json_real(quota.held)},
                   {"available_gpu_hours", json_of_number(available)},
                   {"topped_up_gpu_hours", json_real(decisions_top_up(ctx->decisions, user))});
}

static void reply_with_quota(Context *ctx, const char *user)
{
    json_object_update_new(ctx->report, quota_to_json(ctx, user));
    JSON_SET(ctx->report, {"billing", billing_to_json(&ctx->live_policy->billing)},
             {"rates_differ", policy_has_other_rates(ctx->live_policy) ? json_true() : NULL});
}

bool handle_quota(Context *ctx, GError **error)
{
    const char *user = arg_user(ctx, error);
    if (user)
        reply_with_quota(ctx, user);
    return user;
}

bool handle_quota_list(Context *ctx, GError **error)
{
    json_t *quotas = context_add_list(ctx, "quotas");
    FOR_EACH(const User, user, ctx->policy->users.all)
        if (user->quota.gpu_hours >= 0 && auth_may_see(ctx, user->name))
            json_array_append_new(quotas, quota_to_json(ctx, user->name));
    return true;
}

static bool read_hours(const Context *ctx, double *hours, GError **error)
{
    const char *text = arg_word(ctx, 1) ? arg_word(ctx, 1) : arg_option(ctx, "gpu-hours");
    if (text && !decimal_check_unambiguous(text, text, error))
        return false;
    char *end = NULL;
    *hours = text && !text[strspn(text, "+-." G_CSET_DIGITS)] ? g_ascii_strtod(text, &end) : 0;
    return (end && !*end && *hours != 0 && fabs(*hours) <= MAX_TOP_UP) ||
           fail(error, ERROR_USAGE, "give the GPU-hours to add, like --gpu-hours 10 or 2.5");
}

bool handle_quota_add(Context *ctx, GError **error)
{
    const char *user = arg_word(ctx, 0);
    double hours = 0;
    if (!arg_check_user(ctx, user, error) || !read_hours(ctx, &hours, error))
        return false;
    Quota quota = engine_quota(ctx->engine, user);
    if (isinf(quota.limit))
        return fail(error, ERROR_FAILED,
                    "%s has no quota to top up; give them 'quota: {gpu_hours: N}' in the policy",
                    user);
    if (hours < 0 && !quota_can_afford(&quota, -hours))
        return fail(
            error, ERROR_FAILED,
            "only %.2f GPU-hours of %s's quota are neither used nor held; take back no more",
            floor(MAX(quota.limit - quota.used - quota.held, 0) * 100) / 100, user);

    UserHours *top_up = g_memdup2(&(UserHours){g_strdup(user), hours}, sizeof *top_up);
    g_ptr_array_add(ctx->decisions->top_ups, top_up);
    store_add_top_up(ctx->store, top_up);
    g_autofree char *subject = g_strconcat("user ", user, NULL);
    audit_record(ctx, (AuditEntry){.subject = subject, .concerns = top_up->user},
                 "%+g GPU-hours, to %g in all", hours, quota.limit + hours);
    ctx->affects_jobs = true;
    reply_with_quota(ctx, user);
    return true;
}
