#include "model/decisions.h"

#include "base/foreach.h"

#define F(member, name) NAMED_FIELD(Grant, member, name)
const Field grant_fields[] = {
    F(id, "id"),
    F(decided, "decided"),
    F(user, "user"),
    F(qos, "qos"),
    F(until, "until"),
    F(asked_at, "asked_at"),
    F(decided_at, "decided_at"),
    F(reason, "reason"),
    F(decided_by, "decided_by"),
    F(note, "note"),
    {0},
};
#undef F

#define F(member, name) NAMED_FIELD(YearlyShare, member, name)
const Field yearly_share_fields[] = {
    F(year, "year"),
    F(approved_at, "approved_at"),
    F(approved_by, "approved_by"),
    F(starts, "starts"),
    F(account, "account"),
    F(parent, "parent"),
    F(is_project, "is_project"),
    F(amount.staff, "amount_staff"),
    F(amount.past_usage, "amount_past_usage"),
    F(amount.funded_hardware, "amount_funded_hardware"),
    F(fraction.staff, "fraction_staff"),
    F(fraction.past_usage, "fraction_past_usage"),
    F(fraction.funded_hardware, "fraction_funded_hardware"),
    F(weight.staff, "weight_staff"),
    F(weight.past_usage, "weight_past_usage"),
    F(weight.funded_hardware, "weight_funded_hardware"),
    F(current, "current"),
    F(blend, "blend"),
    F(adjusted, "adjusted"),
    F(shares, "shares"),
    {0},
};
#undef F

const Field user_hours_fields[] = {
    NAMED_FIELD(UserHours, user, "user"), NAMED_FIELD(UserHours, gpu_hours, "gpu_hours"), {0}};

#define F(member, name) NAMED_FIELD(AuditEntry, member, name)
const Field audit_fields[] = {
    F(id, "id"),         F(time, "time"),         F(actor, "actor"),
    F(action, "action"), F(subject, "subject"),   F(detail, "detail"),
    F(reason, "reason"), F(concerns, "concerns"), {0},
};

Decisions *decisions_create(void)
{
    return NEW(Decisions, .grants = g_ptr_array_new_with_free_func((GDestroyNotify)grant_destroy),
               .top_ups = g_ptr_array_new_with_free_func((GDestroyNotify)user_hours_destroy),
               .yearly_shares =
                   g_ptr_array_new_with_free_func((GDestroyNotify)yearly_share_destroy),
               .reservations = g_ptr_array_new_with_free_func((GDestroyNotify)reservation_destroy));
}

void decisions_destroy(Decisions *decisions)
{
    g_ptr_array_unref(decisions->grants);
    g_ptr_array_unref(decisions->top_ups);
    g_ptr_array_unref(decisions->yearly_shares);
    g_ptr_array_unref(decisions->reservations);
    g_free(decisions);
}

static const Field count_fields[] = {{"count", FIELD_UNSIGNED, 0}, {0}};

static void write_list(GByteArray *out, const Field *fields, const GPtrArray *records)
{
    record_write(out, count_fields, &records->len);
    FOR_EACH(const void, record, records)
        record_write(out, fields, record);
}

void decisions_write(GByteArray *out, const Decisions *decisions)
{
    write_list(out, grant_fields, decisions->grants);
    write_list(out, user_hours_fields, decisions->top_ups);
    write_list(out, yearly_share_fields, decisions->yearly_shares);
    write_list(out, reservation_fields, decisions->reservations);
    FOR_EACH(const Reservation, reservation, decisions->reservations)
        write_list(out, reserved_part_fields, reservation->parts);
}

/* Appends records of `size` bytes each, or Reservations if `size` is 0. */
static bool read_list(Cursor *in, const Field *fields, size_t size, GPtrArray *records,
                      GError **error)
{
    unsigned count = 0;
    bool is_read = record_read(in, count_fields, &count, error);
    while (is_read && records->len < count) {
        g_ptr_array_add(records, size ? g_malloc0(size) : reservation_create());
        is_read = record_read(in, fields, records->pdata[records->len - 1], error);
    }
    return is_read;
}

Decisions *decisions_read(Cursor in, GError **error)
{
    g_autoptr(Decisions) decisions = decisions_create();
    bool is_read =
        read_list(&in, grant_fields, sizeof(Grant), decisions->grants, error) &&
        read_list(&in, user_hours_fields, sizeof(UserHours), decisions->top_ups, error) &&
        read_list(&in, yearly_share_fields, sizeof(YearlyShare), decisions->yearly_shares, error) &&
        read_list(&in, reservation_fields, 0, decisions->reservations, error);
    FOR_EACH(const Reservation, reservation, decisions->reservations)
        is_read = is_read && read_list(&in, reserved_part_fields, sizeof(ReservedPart),
                                       reservation->parts, error);
    return is_read ? g_steal_pointer(&decisions) : NULL;
}

GrantState grant_state(const Grant *grant, Date today)
{
    bool has_expired = grant->decided == GRANT_GRANTED && grant->until && today > grant->until;
    return has_expired ? GRANT_EXPIRED : grant->decided;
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

GPtrArray *decisions_yearly_shares(const Decisions *decisions, Date day)
{
    GPtrArray *lines = g_ptr_array_new();
    FOR_EACH(YearlyShare, line, decisions->yearly_shares) {
        const YearlyShare *best = lines->len ? lines->pdata[0] : NULL;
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
    /* Ids count from 1, and no reservation is ever deleted. The external ones come after them. */
    const GPtrArray *all = decisions->reservations;
    guint own = name ? decisions_own_reservations(decisions) : 0;
    guint64 id = 0;
    if (own > 0 && g_ascii_string_to_unsigned(name, 10, 1, own, &id, NULL))
        return all->pdata[id - 1];
    for (guint i = own; name && i < all->len; i++)
        if (reservation_has_label(all->pdata[i], name))
            return all->pdata[i];
    return NULL;
}

guint decisions_own_reservations(const Decisions *decisions)
{
    guint count = decisions->reservations->len;
    while (count > 0 &&
           ((Reservation *)decisions->reservations->pdata[count - 1])->slurm.is_external)
        count--;
    return count;
}
