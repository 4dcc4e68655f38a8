/* audit.c - reading the audit trail. */
#include "daemon/desk/desk.h"

enum { USUAL_LIMIT = 1000, HIGHEST_LIMIT = 100000 };

typedef struct {
    const Desk *desk;
    const char *user, *about;
    int64_t limit;
    json_t *newest_first;
    bool has_more;
} Reading;

/* "reservation" matches every reservation's entries, and "reservation 3" those of one. */
static bool is_about(const AuditEntry *entry, const char *about)
{
    return g_str_equal(entry->subject, about) || g_str_has_prefix(entry->action, about);
}

static bool read_entry(void *context, const AuditEntry *entry)
{
    Reading *reading = context;
    const Desk *desk = reading->desk;
    bool may_read = !entry->concerns || g_str_equal(entry->actor, desk->caller) ||
                    desk_may_see(desk, entry->concerns);
    bool is_of_user = !reading->user || g_str_equal(entry->actor, reading->user) ||
                      g_strcmp0(entry->concerns, reading->user) == 0;
    if (!may_read || !is_of_user || (reading->about && !is_about(entry, reading->about)))
        return true;
    reading->has_more = (int64_t)json_array_size(reading->newest_first) == reading->limit;
    if (!reading->has_more)
        json_array_append_new(
            reading->newest_first,
            json_pack("{sI so so so so so so}", "id", (json_int_t)entry->id, "time",
                      json_of_instant(entry->time), "actor", json_of_text(entry->actor), "action",
                      json_of_text(entry->action), "subject", json_of_text(entry->subject),
                      "detail", json_of_text(entry->detail), "reason",
                      json_of_text(entry->reason)));
    return !reading->has_more;
}

bool clerk_audit(Desk *desk, GError **error)
{
    g_autoptr(json_t) found = json_array();
    Reading reading = {desk, desk_option(desk, "user"), desk_option(desk, "about"), USUAL_LIMIT,
                       found};
    Date from = 0;
    Date to = 0;
    if (!desk_date(desk, "from", &from, error) || !desk_date(desk, "to", &to, error) ||
        !desk_count(desk, "limit", 1, HIGHEST_LIMIT, &reading.limit, error))
        return false;
    GTimeZone *zone = desk->policy->zone;
    Period period = {from ? date_start(from, zone) : 0, to ? date_start(to + 1, zone) : NEVER};
    if (!store_visit_audit(desk->store, period, read_entry, &reading, error))
        return false;

    json_t *entries = json_array();
    for (size_t i = json_array_size(found); i-- > 0;)
        json_array_append(entries, json_array_get(found, i));
    json_object_set_new(desk->report, "entries", entries);
    json_object_set_new(desk->report, "has_earlier", json_boolean(reading.has_more));
    return true;
}
