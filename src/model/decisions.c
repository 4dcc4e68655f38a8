#include "model/decisions.h"

#include "base/each.h"

const Field grant_fields[] = {
    FIELD(Grant, id),
    FIELD(Grant, decided),
    FIELD(Grant, user),
    FIELD(Grant, qos),
    FIELD(Grant, until),
    FIELD(Grant, asked_at),
    FIELD(Grant, decided_at),
    FIELD(Grant, reason),
    FIELD(Grant, decided_by),
    FIELD(Grant, note),
    {0},
};

#define F(member) FIELD(Allotment, member)
#define TERMS(part) F(part.staff), F(part.past_usage), F(part.funded_hardware)
const Field allotment_fields[] = {
    F(year),    F(approved_at), F(approved_by), F(starts),       F(account),
    F(parent),  F(is_project),  TERMS(amount),  TERMS(fraction), TERMS(weight),
    F(current), F(blend),       F(adjusted),    F(shares),       {0},
};

const Field user_hours_fields[] = {FIELD(UserHours, user), FIELD(UserHours, gpu_hours), {0}};

const Field audit_fields[] = {
    FIELD(AuditEntry, id),     FIELD(AuditEntry, time),     FIELD(AuditEntry, actor),
    FIELD(AuditEntry, action), FIELD(AuditEntry, subject),  FIELD(AuditEntry, detail),
    FIELD(AuditEntry, reason), FIELD(AuditEntry, concerns), {0},
};

Decisions *decisions_create(void)
{
    Decisions *decisions = g_new(Decisions, 1);
    *decisions = (Decisions){
        g_ptr_array_new_with_free_func((GDestroyNotify)grant_destroy),
        g_ptr_array_new_with_free_func((GDestroyNotify)user_hours_destroy),
        g_ptr_array_new_with_free_func((GDestroyNotify)allotment_destroy),
        g_ptr_array_new_with_free_func((GDestroyNotify)reservation_destroy),
    };
    return decisions;
}

void decisions_destroy(Decisions *decisions)
{
    g_ptr_array_unref(decisions->grants);
    g_ptr_array_unref(decisions->top_ups);
    g_ptr_array_unref(decisions->allotments);
    g_ptr_array_unref(decisions->reservations);
    g_free(decisions);
}

GrantState grant_state(const Grant *grant, Date today)
{
    return grant->decided == GRANT_GRANTED && grant->until && today > grant->until ? GRANT_EXPIRED
                                                                                   : grant->decided;
}

const char *grant_state_name(GrantState state)
{
    static const char *const names[] = {"requested", "granted", "expired",
                                        "denied",    "revoked", "replaced"};
    return names[state];
}

Grant *decisions_grant(const Decisions *decisions, const char *user, const char *qos,
                       GrantState state, Date today)
{
    Grant *found = NULL;
    FOR_EACH(Grant, grant, decisions->grants)
        if (grant_state(grant, today) == state && g_str_equal(grant->user, user) &&
            g_str_equal(grant->qos, qos))
            found = grant;
    return found;
}

double decisions_top_up(const Decisions *decisions, const char *user)
{
    double sum = 0;
    FOR_EACH(const UserHours, top_up, decisions->top_ups)
        sum += g_str_equal(top_up->user, user) ? top_up->gpu_hours : 0;
    return sum;
}

GPtrArray *decisions_allotments(const Decisions *decisions, Date day)
{
    GPtrArray *lines = g_ptr_array_new();
    FOR_EACH(Allotment, line, decisions->allotments) {
        const Allotment *best = lines->len ? lines->pdata[0] : NULL;
        if (!line->approved_at || line->starts > day || (best && line->year < best->year))
            continue;
        if (best && line->approved_at != best->approved_at)
            g_ptr_array_set_size(lines, 0);
        g_ptr_array_add(lines, line);
    }
    return lines;
}

Reservation *decisions_reservation(const Decisions *decisions, const char *name)
{
    /* Ids count from 1, and no reservation is ever deleted. */
    guint64 id = 0;
    return name && decisions->reservations->len > 0 &&
                   g_ascii_string_to_unsigned(name, 10, 1, decisions->reservations->len, &id, NULL)
               ? decisions->reservations->pdata[id - 1]
               : NULL;
}

void grant_destroy(Grant *grant)
{
    record_clear(grant_fields, grant);
    g_free(grant);
}

void allotment_destroy(Allotment *allotment)
{
    record_clear(allotment_fields, allotment);
    g_free(allotment);
}

void user_hours_destroy(UserHours *hours)
{
    record_clear(user_hours_fields, hours);
    g_free(hours);
}

void audit_entry_destroy(AuditEntry *entry)
{
    record_clear(audit_fields, entry);
    g_free(entry);
}
