#include "daemon/auth/redact.h"

#include "base/error.h"
#include "daemon/auth/visibility.h"
#include "daemon/handlers/json.h"

#include <inttypes.h>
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

/* A record is known by keys that users rely on, and that therefore do not change. */
static bool is_job(const json_t *value)
{
    return json_object_get(value, "label") && json_object_get(value, "user");
}

static bool is_reservation(const json_t *value)
{
    return json_object_get(value, "maintenance") && json_object_get(value, "nodes");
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

/* The engine's copy of a request may be missing or old, so only the handlers can judge requests. */
static bool shows_reservation(const Redaction *redaction, const json_t *value)
{
    const Daemon *daemon = redaction->daemon;
    if (!(redaction->hidden & PRIVATE_RESERVATIONS))
        return true;
    const char *slurm_name = json_text_at(value, "id");
    g_autofree char *id = g_strdup_printf("%" PRId64, json_count_at(value, "id"));
    const Reservation *known =
        decisions_reservation(engine_decisions(daemon->engine), slurm_name ? slurm_name : id);
    if (!known || !known->approved_at)
        return !slurm_name;
    if (json_object_get(value, "approvals"))
        return caller_sees_reservation_details(daemon, redaction->caller, known);
    return caller_sees_reservation(daemon, redaction->caller, known);
}

static bool is_hidden(const Redaction *redaction, const json_t *value)
{
    if (is_job(value))
        return !shows_job(redaction, value);
    return is_reservation(value) && !shows_reservation(redaction, value);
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
        json_array_append_new(
            blockers,
            JSON_OF({"kind", json_string("private")},
                    {"maintenance", json_boolean(reason && strstr(reason, "maintenance"))}));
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

void redact_json(const Daemon *daemon, const Caller *caller, json_t *report)
{
    if (!caller->viewer)
        return;
    g_autoptr(Message) no_names = message_create(MESSAGE_DONE);
    Redaction redaction = {daemon, caller, no_names, viewer_hidden(caller->viewer)};
    redact_value(&redaction, report);
    json_object_set_new(report, "private", privacy_names(redaction.hidden));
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
