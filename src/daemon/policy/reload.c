#include "daemon/policy/reload.h"

#include "base/error.h"
#include "base/foreach.h"
#include "base/log.h"
#include "daemon/forecast/service.h"
#include "daemon/handlers/handler.h"
#include "daemon/policy/audit.h"
#include "daemon/policy/harm.h"
#include "daemon/tracker/tracker.h"
#include "daemon/web_supervisor.h"
#include "os/clock.h"
#include "os/file.h"

#include <stdio.h>
#include <unistd.h>

#define OLD_POLICY_STAYS "; the old policy stays in force"

/* One reading of the policy file. */
typedef struct {
    Policy *policy; /* NULL if the file has errors */
    GPtrArray *problems;
    GString *text; /* NULL if there is no file */
    RenamePlan *plan;
    GPtrArray *harms; /* HealthChecks */
} NewPolicy;

static void candidate_clear(NewPolicy *candidate)
{
    g_clear_pointer(&candidate->plan, rename_plan_destroy);
    g_clear_pointer(&candidate->harms, g_ptr_array_unref);
    g_clear_pointer(&candidate->policy, policy_destroy);
    g_clear_pointer(&candidate->problems, g_ptr_array_unref);
    if (candidate->text)
        g_string_free(candidate->text, TRUE);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NewPolicy, candidate_clear)

/* Reads the file. It fails only if that cannot be done, and not for errors in the policy. */
static bool read_candidate(const Daemon *daemon, bool must_exist, NewPolicy *candidate,
                           GError **error)
{
    const char *path = daemon->policy_path;
    if (must_exist || access(path, F_OK) == 0 || errno != ENOENT) {
        candidate->text = file_read(path, MAX_POLICY_BYTES, error);
        if (!candidate->text)
            return false;
    }
    PolicySource source = daemon_policy_source(daemon, candidate->text, &daemon->machine);
    candidate->policy = policy_read(&source, &candidate->problems);
    return true;
}

/* Adds the harm that the policy would do to its problems. */
static bool assess(Daemon *daemon, NewPolicy *candidate, bool is_forced, GError **error)
{
    candidate->plan = rename_plan_create(daemon->store, candidate->policy);
    candidate->harms = health_checks_create();
    if (!policy_harm_predict(daemon, candidate->policy, candidate->plan, candidate->harms, error))
        return false;
    FOR_EACH(const HealthCheck, harm, candidate->harms) {
        g_autofree char *message = g_strjoin(" ", harm->text, harm->fix, NULL);
        policy_add_problem(candidate->problems, is_forced, message);
    }
    return true;
}

/* Prints the file's problems, and returns them in `*problems` unless that is NULL. */
static void log_problems(const Daemon *daemon, const NewPolicy *candidate, char **problems)
{
    g_autofree char *text = policy_describe_problems(daemon->policy_path, candidate->problems);
    if (*text)
        fprintf(stderr, "%s\n", text);
    if (problems)
        *problems = g_steal_pointer(&text);
}

static void install(Daemon *daemon, NewPolicy *candidate)
{
    g_clear_pointer(&daemon->policy, policy_destroy);
    daemon->policy = g_steal_pointer(&candidate->policy);
    GString *old_text = daemon->policy_text;
    daemon->policy_text = candidate->text;
    candidate->text = old_text;
    /* A file that vanishes must not lift every cap. */
    daemon->policy_is_required = daemon->policy_text != NULL;
}

bool daemon_read_first_policy(Daemon *daemon, GError **error)
{
    g_auto(NewPolicy) candidate = {0};
    if (!read_candidate(daemon, daemon->policy_is_required, &candidate, error))
        return false;
    log_problems(daemon, &candidate, NULL);
    if (!candidate.policy)
        return fail(error, ERROR_FAILED, "%s has errors", daemon->policy_path);
    install(daemon, &candidate);
    return true;
}

void daemon_adopt_first_policy(Daemon *daemon)
{
    g_autoptr(RenamePlan) plan = rename_plan_create(daemon->store, daemon->policy);
    renames_write(daemon, plan, daemon->policy, MISSED_ADD, DAEMON_NAME);
    policy_audit(daemon->store, daemon->policy, daemon->policy_text, DAEMON_NAME);
    g_autoptr(GError) error = NULL;
    if (store_commit_without_engine(daemon->store, &error))
        renames_log(plan);
    else if (plan->renames->len > 0)
        log_line("warning: the renames wait for the next reload: %s", error->message);
}

void daemon_log_policy_harm(Daemon *daemon)
{
    g_autoptr(GPtrArray) harms = health_checks_create();
    policy_harm_check(daemon, harms, NULL);
    FOR_EACH(const HealthCheck, harm, harms) {
        g_autofree char *message = g_strjoin(" ", harm->text, harm->fix, NULL);
        log_line("warning: %s", message);
    }
}

/* Whether the policy may come into force depends on this commit, so it cannot be left to the turn.
 * The engine has just committed, so no pass runs between the renames and the new policy. */
static bool commit_candidate(Daemon *daemon, NewPolicy *candidate, const char *actor,
                             bool is_forced, GError **error)
{
    FOR_EACH(const HealthCheck, harm, candidate->harms)
        store_add_audit(daemon->store, &(AuditEntry){.time = clock_now(),
                                                     .actor = (char *)actor,
                                                     .action = "policy force",
                                                     .subject = "policy",
                                                     .detail = harm->text,
                                                     .concerns = (char *)actor});
    renames_write(daemon, candidate->plan, candidate->policy,
                  is_forced ? MISSED_FORGET : MISSED_KEEP, actor);
    policy_audit(daemon->store, candidate->policy, candidate->text, actor);
    /* A full disk stops a new policy only if records must be renamed for it. */
    bool has_renames = candidate->plan->renames->len > 0;
    if (!engine_commit(daemon->engine, has_renames ? error : NULL))
        return !has_renames;
    renames_log(candidate->plan);
    return true;
}

static bool reload(Daemon *daemon, const char *actor, bool is_forced, char **problems,
                   GError **error)
{
    g_auto(NewPolicy) candidate = {0};
    if (!read_candidate(daemon, daemon->policy_is_required, &candidate, error))
        return false;
    bool is_assessed = candidate.policy &&
                       engine_prepare_for_policy(daemon->engine, candidate.policy, error) &&
                       assess(daemon, &candidate, is_forced, error);
    log_problems(daemon, &candidate, problems);
    if (!candidate.policy)
        return fail(error, ERROR_FAILED, "%s has errors", daemon->policy_path);
    if (!is_assessed)
        return false;
    if (candidate.harms->len > 0 && !is_forced)
        return fail(error, ERROR_FAILED, "%s " POLICY_DOES_HARM, daemon->policy_path);
    if (!commit_candidate(daemon, &candidate, actor, is_forced, error))
        return false;

    engine_set_policy(daemon->engine, candidate.policy);
    install(daemon, &candidate);
    forecast_service_invalidate(daemon->forecast_service, false);
    tracker_invalidate(daemon->tracker);
    web_supervisor_reload(daemon->web_supervisor);
    log_line("reloaded %s", daemon->policy_path);
    return true;
}

void daemon_reload(Daemon *daemon)
{
    g_autoptr(GError) failure = NULL;
    if (!reload(daemon, DAEMON_NAME, false, NULL, &failure))
        log_line("%s" OLD_POLICY_STAYS, failure->message);
}

bool handle_policy_check(Context *ctx, GError **error)
{
    Daemon *daemon = ctx->daemon;
    g_auto(NewPolicy) candidate = {0};
    if (!read_candidate(daemon, true, &candidate, error))
        return false;
    if (candidate.policy && candidate.policy->engine != daemon->policy->engine)
        policy_add_problem(candidate.problems, true, ENGINE_NEEDS_RESTART);
    else if (candidate.policy && !assess(daemon, &candidate, false, error))
        return false;
    json_object_set_new(
        ctx->report, "check",
        policy_report_check(daemon->policy_path, candidate.policy, candidate.problems));
    return true;
}

bool handle_reload(Context *ctx, GError **error)
{
    Daemon *daemon = ctx->daemon;
    g_autofree char *problems = NULL;
    g_autoptr(GError) failure = NULL;
    bool is_forced = command_request_option(ctx->command, "force");
    bool is_reloaded = reload(daemon, ctx->caller_name, is_forced, &problems, &failure);
    g_autofree char *message =
        is_reloaded ? NULL : g_strconcat(failure->message, OLD_POLICY_STAYS, NULL);
    if (message)
        log_line("%s", message);
    json_object_clear(ctx->report); /* Its common keys are those of the old policy. */
    JSON_SET(ctx->report,
             {"file", json_of_text(daemon->policy_is_required ? daemon->policy_path : NULL)},
             {"reloaded", json_boolean(is_reloaded)}, {"error", json_of_text(message)},
             {"problems", json_of_text(problems && *problems ? problems : NULL)});
    return true;
}
