#include "daemon/auth/redact.h"

#include "base/error.h"
#include "daemon/auth/visibility.h"
#include "daemon/handlers/json.h"
#include "reservations/allocate.h"

#include <inttypes.h>
#include <string.h>

#define PRIVATE_CAUSE "Slurm's PrivateData hides the details from you"

/* Who reads a reply, and what is hidden from them. */
typedef struct {
    const Daemon *daemon;
    const Caller *caller;
    const Message *request;
    unsigned hidden;
} Redaction;

bool redact_check_request(const Viewer *viewer, unsigned filters_private, GError **error)
{
    unsigned kinds = viewer_hidden(viewer) & ~filters_private;
    if (!kinds)
        return true;
    g_autofree char *list = privacy_describe(kinds);
    return fail(error, ERROR_DENIED,
                "this would show what Slurm's PrivateData hides from you (%s); ask an admin", list);
}

static bool is_in_name(char character)
{
    return character && (g_ascii_isalnum(character) || strchr("_-.@\\", character) ||
                         (unsigned char)character > 127);
}

static bool was_asked_for(const Redaction *reader, const char *name)
{
    Cursor body = message_body(reader->request);
    const char *start = (const char *)body.next;
    const char *end = start + body.left;
    size_t length = strlen(name);
    for (const char *at = start; (at = memmem(at, end - at, name, length)); at++)
        if ((at == start || !is_in_name(at[-1])) && (at + length == end || !is_in_name(at[length])))
            return true;
    return false;
}

static bool is_hidden_in(const Viewer *viewer, const Policy *policy, const char *name)
{
    unsigned hidden = viewer_hidden(viewer);
    if (name_table_find(&policy->qos, name))
        return false;
    if (name_table_find(&policy->partitions, name))
        return hidden & PRIVATE_PARTITIONS;
    if (name_table_find(&policy->nodes, name))
        return hidden & PRIVATE_NODES;
    if (name_table_find_renamed(&policy->accounts, name))
        return !viewer_sees_account(viewer, name_table_current_name(&policy->accounts, name));
    return name_table_find(&policy->users, name) && !policy_is_admin(policy, name) &&
           !viewer_sees_user(viewer, PRIVATE_USERS, name);
}

static bool is_hidden_reservation(const Redaction *reader, const char *name)
{
    const Daemon *daemon = reader->daemon;
    if (!(reader->hidden & PRIVATE_RESERVATIONS))
        return false;
    const Reservation *known = decisions_reservation(engine_decisions(daemon->engine), name);
    if (!known) /* It may be a request that the engine does not know. */
        return !name[strspn(name, G_CSET_DIGITS)];
    return !caller_sees_reservation(daemon, reader->caller, known);
}

static bool is_hidden_name(const Redaction *reader, const char *word_before, const char *word)
{
    const Daemon *daemon = reader->daemon;
    const Viewer *viewer = reader->caller->viewer;
    if (strv_contains((char *[]){"fatia", ROOT, NULL}, word))
        return false;
    bool may_be_reservation =
        strv_contains((char *[]){"reservation", "request", "maintenance", NULL}, word_before);
    return ((may_be_reservation && is_hidden_reservation(reader, word)) ||
            is_hidden_in(viewer, daemon->policy, word) ||
            is_hidden_in(viewer, engine_policy(daemon->engine), word)) &&
           !was_asked_for(reader, word);
}

static bool names_hidden(const Redaction *reader, const char *clause)
{
    g_autofree char *before = g_strdup("");
    for (const char *at = clause; *at;) {
        size_t length = 0;
        while (is_in_name(at[length]))
            length++;
        while (length > 0 && at[length - 1] == '.')
            length--;
        g_autofree char *word = g_strndup(at, length);
        at += MAX(length, 1);
        if (length == 0)
            continue;
        if (is_hidden_name(reader, before, word))
            return true;
        g_free(before);
        before = g_ascii_strdown(word, -1);
    }
    return false;
}

/* Hides a conflict with a hidden reservation, and the advice that would show its dates and size. */
static char *hide_conflict(const Redaction *reader, const char *text)
{
    const char *conflict = strstr(text, RESERVATION_CONFLICT);
    const char *rest = conflict ? conflict + strlen(RESERVATION_CONFLICT) : "";
    g_autofree char *label = g_strndup(rest, strcspn(rest, " "));
    if (!conflict || !is_hidden_reservation(reader, label))
        return g_strdup(text);
    return g_strdup_printf("%.*sthe hardware is reserved already on those dates, and " PRIVATE_CAUSE
                           "; ask for other dates, or ask an admin",
                           (int)(conflict - text), text);
}

/* Returns a copy of a message without each clause that names something hidden, unless the request
 * itself named it. Clauses are divided by "; ". */
static char *redact_text(const Redaction *reader, const char *text)
{
    g_autofree char *shown = hide_conflict(reader, text);
    g_auto(GStrv) clauses = g_strsplit(shown, "; ", -1);
    GString *kept = g_string_new(NULL);
    bool has_said_so = false;
    for (char **clause = clauses; *clause; clause++) {
        bool is_private = names_hidden(reader, *clause);
        if (!is_private || !has_said_so)
            g_string_append_printf(kept, "%s%s", clause == clauses ? "" : "; ",
                                   is_private ? PRIVATE_CAUSE : *clause);
        has_said_so |= is_private;
    }
    return g_string_free(kept, FALSE);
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

static bool shows_job(const Redaction *reader, const json_t *job)
{
    const Viewer *viewer = reader->caller->viewer;
    /* A blocker names its job by id, and does not give the account. */
    const char *id = json_is_integer(json_object_get(job, "job")) ? "job" : "id";
    const Job *active = engine_find(reader->daemon->engine, json_count_at(job, id));
    if (active && json_is_at(job, "user", active->user))
        return viewer_sees_job(viewer, active);
    return viewer_sees(viewer, PRIVATE_JOBS, json_text_at(job, "user"),
                       json_text_at(job, "account"));
}

/* The engine's copy of a request may be missing or old, so only the handlers hide requests. */
static bool shows_reservation(const Redaction *reader, const json_t *value)
{
    const Daemon *daemon = reader->daemon;
    if (!(reader->hidden & PRIVATE_RESERVATIONS))
        return true;
    const char *slurm_name = json_text_at(value, "id");
    g_autofree char *id = g_strdup_printf("%" PRId64, json_count_at(value, "id"));
    const Reservation *known =
        decisions_reservation(engine_decisions(daemon->engine), slurm_name ? slurm_name : id);
    if (!known || !known->approved_at)
        return !slurm_name;
    if (json_object_get(value, "approvals"))
        return caller_sees_reservation_details(daemon, reader->caller, known);
    return caller_sees_reservation(daemon, reader->caller, known);
}

static bool is_hidden(const Redaction *reader, const json_t *value)
{
    if (is_job(value))
        return !shows_job(reader, value);
    return is_reservation(value) && !shows_reservation(reader, value);
}

static bool has_hidden_member(const Redaction *reader, const json_t *object)
{
    FOR_EACH_MEMBER(key, member, object)
        if (is_hidden(reader, member))
            return true;
    return false;
}

static void redact_string(const Redaction *reader, json_t *string)
{
    if (!json_is_string(string))
        return;
    g_autofree char *text = redact_text(reader, json_string_value(string));
    json_string_set(string, text);
}

static bool shows_hidden_hardware(const Redaction *reader, const json_t *blocker)
{
    char *of_nodes[] = {"hardware", "kept_for_gpus", "scattered", "drained", "gpu_withheld", NULL};
    if (json_is_at(blocker, "kind", "partition_down"))
        return reader->hidden & PRIVATE_PARTITIONS;
    return (reader->hidden & PRIVATE_NODES) &&
           strv_contains(of_nodes, json_text_at(blocker, "kind"));
}

/* A job's owner still learns that something is in its way. Of a shortage, only the job that would
 * end it is left out. Slurm's own reason may tell the owner that there is maintenance. */
static void redact_blockers(const Redaction *reader, json_t *blockers, const json_t *job)
{
    const char *reason = json_text_at(job, "reason");
    char *job_keys[] = {"job", "label", "user", "time", "stuck", NULL};
    bool has_private = false;
    for (size_t i = json_array_size(blockers); i-- > 0;) {
        json_t *blocker = json_array_get(blockers, i);
        if (json_object_get(blocker, "resource") && is_hidden(reader, blocker))
            for (char **key = job_keys; *key; key++)
                json_object_del(blocker, *key);
        if (is_hidden(reader, blocker) || has_hidden_member(reader, blocker) ||
            shows_hidden_hardware(reader, blocker)) {
            json_array_remove(blockers, i);
            has_private = true;
        } else if (!json_is_at(blocker, "kind", "slurm")) {
            redact_string(reader, json_object_get(blocker, "message"));
        }
    }
    if (has_private)
        json_array_append_new(
            blockers,
            JSON_OF({"kind", json_string("private")},
                    {"maintenance", json_boolean(reason && strstr(reason, "maintenance"))}));
}

static void redact_value(const Redaction *reader, json_t *value);

/* It builds a new list, since removing from a long one item by item would be slow. */
static void redact_array(const Redaction *reader, const char *key, json_t *array)
{
    g_autoptr(json_t) kept = json_array();
    FOR_EACH_JSON(item, array)
        if (!is_hidden(reader, item) && !is_hidden(reader, json_object_get(item, "first")))
            json_array_append(kept, (json_t *)item);
    json_array_clear(array);
    if (g_str_equal(key, "partitions") && (reader->hidden & PRIVATE_PARTITIONS))
        return;
    json_array_extend(array, kept);
    FOR_EACH_JSON(item, array)
        if (g_str_equal(key, "warnings"))
            redact_string(reader, (json_t *)item);
        else
            redact_value(reader, (json_t *)item);
}

static void redact_value(const Redaction *reader, json_t *value)
{
    if (json_is_array(value))
        redact_array(reader, "", value);
    redact_blockers(reader, json_object_get(value, "blockers"), json_object_get(value, "job"));
    FOR_EACH_MEMBER(key, member, value) {
        if (is_hidden(reader, member)) /* A GPU whose job is null would seem free. */
            json_object_set_new(value, key,
                                g_str_equal(key, "job") ? private_job_to_json() : json_null());
        else if (json_is_array(member))
            redact_array(reader, key, member);
        else
            redact_value(reader, member);
    }
}

static Message *redact_report(const Redaction *reader, json_t *report)
{
    if (is_hidden(reader, report)) {
        g_autoptr(GError) error =
            g_error_new(FATIA_ERROR, ERROR_DENIED, "Slurm's PrivateData hides that from you");
        return message_create_error(error);
    }
    if ((reader->hidden & PRIVATE_NODES) && !is_reservation(report)) {
        json_array_clear(json_object_get(report, "nodes"));
        json_array_clear(json_object_get(report, "gpus"));
        json_object_del(report, "total");
    }
    redact_value(reader, report);
    json_object_set_new(report, "private", privacy_names(reader->hidden));
    return json_reply(json_incref(report));
}

void redact_json(const Daemon *daemon, const Caller *caller, json_t *report)
{
    if (!caller->viewer)
        return;
    g_autoptr(Message) no_names = message_create(MESSAGE_DONE);
    Redaction reader = {daemon, caller, no_names, viewer_hidden(caller->viewer)};
    redact_value(&reader, report);
    json_object_set_new(report, "private", privacy_names(reader.hidden));
}

Message *redact_reply(const Daemon *daemon, const Caller *caller, const Message *request,
                      Message *reply)
{
    if (!caller->viewer)
        return reply;
    Redaction reader = {daemon, caller, request, viewer_hidden(caller->viewer)};
    g_autoptr(Message) whole = reply;
    g_autoptr(GError) refusal = NULL;
    if (!message_check_reply(whole, &refusal)) {
        char *text = redact_text(&reader, refusal->message);
        g_free(refusal->message);
        refusal->message = text;
        return message_create_error(refusal);
    }
    g_autoptr(json_t) report = message_json(whole, NULL);
    return report ? redact_report(&reader, report) : g_steal_pointer(&whole);
}
