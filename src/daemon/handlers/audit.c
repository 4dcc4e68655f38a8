/* audit.c - reading the audit trail. */
#include "daemon/handlers/handler.h"

enum { DEFAULT_LIMIT = 1000, MAX_LIMIT = 100000 };

typedef struct {
    const Context *ctx;
    const char *user, *about;
    int64_t limit;
    json_t *newest_first;
    bool has_more;
} AuditQuery;

/* An entry that concerns nobody may name any account or reservation, so it is not for a reader from
 * whom something is hidden. */
static bool may_read(const Context *ctx, const AuditEntry *entry)
{
    if (g_strcmp0(entry->actor, ctx->caller_name) == 0)
        return true;
    if (!entry->concerns)
        return !ctx->viewer;
    return auth_may_see(ctx, entry->concerns) &&
           viewer_sees_user(ctx->viewer, PRIVATE_ALL, entry->concerns);
}

static bool read_entry(void *context, const AuditEntry *entry)
{
    AuditQuery *query = context;
    bool is_of_user = !query->user || g_strcmp0(entry->actor, query->user) == 0 ||
                      g_strcmp0(entry->concerns, query->user) == 0;
    /* "reservation" matches every reservation's entries, and "reservation 3" those of one. */
    bool is_about = !query->about || g_str_equal(entry->subject, query->about) ||
                    g_str_has_prefix(entry->action, query->about);
    if (!may_read(query->ctx, entry) || !is_of_user || !is_about)
        return true;
    query->has_more = json_array_size(query->newest_first) == (size_t)query->limit;
    if (query->has_more)
        return false;
    json_array_append_new(
        query->newest_first,
        JSON_OF({"id", json_integer(entry->id)}, {"time", json_of_instant(entry->time)},
                {"actor", json_of_text(entry->actor)}, {"action", json_of_text(entry->action)},
                {"subject", json_of_text(entry->subject)}, {"detail", json_of_text(entry->detail)},
                {"reason", json_of_text(entry->reason)}));
    return true;
}

bool handle_audit(Context *ctx, GError **error)
{
    g_autoptr(json_t) found = json_array();
    AuditQuery query = {.ctx = ctx,
                        .user = arg_option(ctx, "user"),
                        .about = arg_option(ctx, "about"),
                        .limit = DEFAULT_LIMIT,
                        .newest_first = found};
    Period period;
    if (!arg_period(ctx, &period, error) ||
        !arg_count(ctx, "limit", 1, MAX_LIMIT, &query.limit, error) ||
        !store_visit_audit(ctx->store, period, read_entry, &query, error))
        return false;

    json_t *entries = json_array();
    for (size_t i = json_array_size(found); i-- > 0;)
        json_array_append(entries, json_array_get(found, i));
    JSON_SET(ctx->report, {"entries", entries}, {"has_earlier", json_boolean(query.has_more)});
    return true;
}
