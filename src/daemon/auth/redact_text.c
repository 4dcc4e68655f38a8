/* redact_text.c - taking hidden names out of messages, such as the "did you mean" of a refusal. */
#include "daemon/auth/redact.h"
#include "daemon/auth/visibility.h"
#include "reservations/allocate.h"

#include <string.h>

#define PRIVATE_CAUSE "Slurm's PrivateData hides the details from you"

typedef struct {
    const Daemon *daemon;
    const Caller *caller;
    const Message *request;
} TextRedaction;

static bool is_in_name(char character)
{
    return character && (g_ascii_isalnum(character) || strchr("_-.@\\", character) ||
                         (unsigned char)character > 127);
}

static bool was_asked_for(const TextRedaction *reader, const char *name)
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

static bool is_hidden_reservation(const TextRedaction *reader, const char *name)
{
    const Daemon *daemon = reader->daemon;
    if (!viewer_hides(reader->caller->viewer, PRIVATE_RESERVATIONS))
        return false;
    const Reservation *known = decisions_reservation(engine_decisions(daemon->engine), name);
    if (!known) /* it may be a request that the engine has not heard of */
        return !name[strspn(name, G_CSET_DIGITS)];
    return !caller_sees_reservation(daemon, reader->caller, known);
}

static bool is_hidden(const TextRedaction *reader, const char *word_before, const char *word)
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

static bool names_hidden(const TextRedaction *reader, const char *clause)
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
        if (is_hidden(reader, before, word))
            return true;
        g_free(before);
        before = g_ascii_strdown(word, -1);
    }
    return false;
}

/* The advice after a conflict would give away the other's dates and size, so it goes too. */
static char *hide_conflict(const TextRedaction *reader, const char *text)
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

char *redact_text(const Daemon *daemon, const Caller *caller, const Message *request,
                  const char *text)
{
    TextRedaction reader = {daemon, caller, request};
    g_autofree char *shown = hide_conflict(&reader, text);
    g_auto(GStrv) clauses = g_strsplit(shown, "; ", -1);
    GString *kept = g_string_new(NULL);
    bool has_said_so = false;
    for (char **clause = clauses; *clause; clause++) {
        bool is_private = names_hidden(&reader, *clause);
        if (!is_private || !has_said_so)
            g_string_append_printf(kept, "%s%s", clause == clauses ? "" : "; ",
                                   is_private ? PRIVATE_CAUSE : *clause);
        has_said_so |= is_private;
    }
    return g_string_free(kept, FALSE);
}
