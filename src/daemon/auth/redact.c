#include "daemon/auth/redact.h"

#include "admission/reservation_access.h"
#include "base/error.h"
#include "base/foreach.h"
#include "daemon/handlers/json.h"

#include <string.h>

typedef struct {
    const Daemon *daemon;
    const Caller *caller;
    const Message *request;
    unsigned hidden;
} Redaction;

bool redact_check_route(const Viewer *viewer, unsigned honours, GError **error)
{
    unsigned kinds = viewer_hidden(viewer) & ~honours;
    if (!kinds)
        return true;
    g_autofree char *list = privacy_describe(kinds);
    return fail(error, ERROR_DENIED,
                "this would show what Slurm's PrivateData hides from you (%s); ask an admin", list);
}

static bool has_text(const json_t *array, const char *text)
{
    FOR_EACH_JSON(item, array)
        if (g_strcmp0(json_string_value(item), text) == 0)
            return true;
    return false;
}

/* Slurm shows a reservation to those who can use it. Fatia adds those who ask for it or answer. */
static bool takes_part(const Daemon *daemon, const Caller *caller, const json_t *reservation)
{
    const char *name = caller->name;
    if (json_is_true(json_object_get(reservation, "external"))) {
        const Reservation *known = decisions_reservation(engine_decisions(daemon->engine),
                                                         json_text_at(reservation, "id"));
        return known && reservation_is_for_user(engine_policy(daemon->engine), known, name);
    }
    const GPtrArray *managers =
        policy_managers_of(daemon->policy, json_text_at(reservation, "group"));
    if (json_is_at(reservation, "requester", name) ||
        has_text(json_object_get(reservation, "users"), name) ||
        (managers && names_contain(managers, name)))
        return true;
    FOR_EACH_JSON(account, json_object_get(reservation, "accounts"))
        if (viewer_is_member(caller->viewer, json_string_value(account)))
            return true;
    FOR_EACH_JSON(approval, json_object_get(reservation, "approvals"))
        if (has_text(json_object_get(approval, "managers"), name))
            return true;
    return false;
}

bool redact_shows_reservation(const Daemon *daemon, const Caller *caller, const json_t *reservation)
{
    return !(viewer_hidden(caller->viewer) & PRIVATE_RESERVATIONS) ||
           takes_part(daemon, caller, reservation);
}

/* A record is known by keys that users rely on, and that therefore do not change. */
static bool is_job(const json_t *value)
{
    return json_object_get(value, "label") && json_object_get(value, "user");
}

static bool is_reservation(const json_t *value)
{
    return json_object_get(value, "maintenance") && json_object_get(value, "nodes");
}

static bool is_funding(const json_t *value)
{
    return json_is_array(json_object_get(value, "by"));
}

static bool shows_job(const Redaction *redaction, const json_t *job)
{
    const Viewer *viewer = redaction->caller->viewer;
    /* A blocker names its job by id, and does not give the account. */
    const char *id = json_is_integer(json_object_get(job, "job")) ? "job" : "id";
    const Job *active = engine_find(redaction->daemon->engine, json_count_at(job, id));
    if (active && json_is_at(job, "user", active->user))
        return viewer_sees_job(viewer, active);
    return viewer_sees(viewer, PRIVATE_JOBS, json_text_at(job, "user"),
                       json_text_at(job, "account"));
}

static bool shows_funding(const Redaction *redaction, const json_t *funding)
{
    FOR_EACH_JSON(account, json_object_get(funding, "by"))
        if (viewer_sees_account(redaction->caller->viewer, json_string_value(account)))
            return true;
    return false;
}

static bool is_hidden(const Redaction *redaction, const json_t *value)
{
    if (is_job(value))
        return !shows_job(redaction, value);
    if (is_reservation(value))
        return !redact_shows_reservation(redaction->daemon, redaction->caller, value);
    return is_funding(value) && !shows_funding(redaction, value);
}

static bool has_hidden_member(const Redaction *redaction, const json_t *object)
{
    FOR_EACH_MEMBER(key, member, object)
        if (is_hidden(redaction, member))
            return true;
    return false;
}

static void redact_string(const Redaction *redaction, json_t *string)
{
    if (!json_is_string(string))
        return;
    g_autofree char *text = redact_text(redaction->daemon, redaction->caller, redaction->request,
                                        json_string_value(string));
    json_string_set(string, text);
}

static bool tells_of_hidden_hardware(const Redaction *redaction, const json_t *blocker)
{
    char *of_nodes[] = {"hardware", "kept_for_gpus", "scattered", "drained", "gpu_withheld", NULL};
    if (json_is_at(blocker, "kind", "partition_down"))
        return redaction->hidden & PRIVATE_PARTITIONS;
    return (redaction->hidden & PRIVATE_NODES) &&
           strv_contains(of_nodes, json_text_at(blocker, "kind"));
}

/* A job's owner still learns that something is in its way. Of a shortage, only the job that would
 * end it is left out. Slurm's own reason may tell the owner that there is maintenance. */
static void redact_blockers(const Redaction *redaction, json_t *blockers, const json_t *job)
{
    const char *reason = json_text_at(job, "reason");
    bool has_private = false;
    for (size_t i = json_array_size(blockers); i-- > 0;) {
        json_t *blocker = json_array_get(blockers, i);
        if (json_object_get(blocker, "resource") && is_hidden(redaction, blocker))
            for (char **key = (char *[]){"job", "label", "user", "time", "stuck", NULL}; *key;
                 key++)
                json_object_del(blocker, *key);
        if (is_hidden(redaction, blocker) || has_hidden_member(redaction, blocker) ||
            tells_of_hidden_hardware(redaction, blocker)) {
            json_array_remove(blockers, i);
            has_private = true;
        } else if (!json_is_at(blocker, "kind", "slurm")) {
            redact_string(redaction, json_object_get(blocker, "message"));
        }
    }
    if (has_private)
        json_array_append_new(blockers, json_pack("{ss sb}", "kind", "private", "maintenance",
                                                  reason && strstr(reason, "maintenance")));
}

static void redact_value(const Redaction *redaction, json_t *value);

/* It builds a new list, since removing from a long one item by item would be slow. */
static void redact_array(const Redaction *redaction, const char *key, json_t *array)
{
    g_autoptr(json_t) kept = json_array();
    FOR_EACH_JSON(item, array)
        if (!is_hidden(redaction, item) && !is_hidden(redaction, json_object_get(item, "first")))
            json_array_append(kept, (json_t *)item);
    json_array_clear(array);
    if (g_str_equal(key, "partitions") && (redaction->hidden & PRIVATE_PARTITIONS))
        return;
    json_array_extend(array, kept);
    FOR_EACH_JSON(item, array)
        if (g_str_equal(key, "warnings"))
            redact_string(redaction, (json_t *)item);
        else
            redact_value(redaction, (json_t *)item);
}

static void redact_value(const Redaction *redaction, json_t *value)
{
    if (json_is_array(value))
        redact_array(redaction, "", value);
    if (is_reservation(value) && json_object_get(value, "use") &&
        (redaction->hidden & (PRIVATE_JOBS | PRIVATE_USAGE)) &&
        !takes_part(redaction->daemon, redaction->caller, value))
        json_object_set_new(value, "use", json_null());
    redact_blockers(redaction, json_object_get(value, "blockers"), json_object_get(value, "job"));
    FOR_EACH_MEMBER(key, member, value) {
        if (is_hidden(redaction, member)) /* a GPU whose job was null would look free */
            json_object_set_new(value, key,
                                g_str_equal(key, "job") ? private_job_to_json() : json_null());
        else if (json_is_array(member))
            redact_array(redaction, key, member);
        else
            redact_value(redaction, member);
    }
}

static Message *redact_report(const Redaction *redaction, json_t *report)
{
    if (is_hidden(redaction, report)) {
        g_autoptr(GError) error =
            g_error_new(FATIA_ERROR, ERROR_DENIED, "Slurm's PrivateData hides that from you");
        return message_create_error(error);
    }
    if ((redaction->hidden & PRIVATE_NODES) && !is_reservation(report)) {
        json_array_clear(json_object_get(report, "nodes"));
        json_array_clear(json_object_get(report, "gpus"));
        json_object_del(report, "total");
    }
    redact_value(redaction, report);
    json_object_set_new(report, "private", privacy_names(redaction->hidden));
    return json_reply(json_incref(report));
}

Message *redact_reply(const Daemon *daemon, const Caller *caller, const Message *request,
                      Message *reply)
{
    if (!caller->viewer)
        return reply;
    g_autoptr(Message) whole = reply;
    g_autoptr(GError) refusal = NULL;
    if (!message_check_reply(whole, &refusal)) {
        char *text = redact_text(daemon, caller, request, refusal->message);
        g_free(refusal->message);
        refusal->message = text;
        return message_create_error(refusal);
    }
    g_autoptr(json_t) report = message_json(whole, NULL);
    if (!report)
        return g_steal_pointer(&whole);
    return redact_report(&(Redaction){daemon, caller, request, viewer_hidden(caller->viewer)},
                         report);
}
