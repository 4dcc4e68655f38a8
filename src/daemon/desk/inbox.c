/* inbox.c - reading one's alerts, clearing them, and trying out their delivery. */
#include "daemon/desk/desk.h"

enum { USUAL_LIMIT = 50, HIGHEST_LIMIT = 10000, SINGLE_TESTS = 5 };

bool clerk_alerts(Desk *desk, GError **error)
{
    const char *user = desk_option(desk, "user") ? desk_option(desk, "user") : desk->caller;
    int64_t limit = USUAL_LIMIT;
    if (!desk->is_admin && !g_str_equal(user, desk->caller))
        return fail(error, ERROR_DENIED, "only an admin may read another's alerts");
    if (!desk_count(desk, "limit", 1, HIGHEST_LIMIT, &limit, error))
        return false;
    g_autoptr(GPtrArray) found =
        store_inbox(desk->store, user, form_option(desk->form, "all"), limit + 1, error);
    if (!found)
        return false;
    json_t *alerts = json_array();
    for (guint i = MIN(found->len, limit); i-- > 0;) {
        const Alert *alert = found->pdata[i];
        json_t *report = alert_report(alert);
        json_object_set_new(report, "cleared", json_boolean(alert->is_cleared));
        json_array_append_new(alerts, report);
    }
    json_object_update_new(desk->report,
                           json_pack("{so so sb}", "user", json_of_text(user), "alerts", alerts,
                                     "has_earlier", found->len > limit));
    return true;
}

bool clerk_alerts_clear(Desk *desk, GError **error)
{
    json_object_set_new(desk->report, "cleared",
                        json_integer(store_count_uncleared(desk->store, desk->caller)));
    store_clear_inbox(desk->store, desk->caller);
    return true;
}

bool clerk_alerts_test(Desk *desk, GError **error)
{
    herald_raise(desk->herald,
                 &(Draft){"test", NULL, say(desk->herald, "A test for %s", desk->caller),
                          "Alerts reach you this way. There is nothing to do.", desk->caller,
                          .plural = "tests", .singles = SINGLE_TESTS});
    json_object_update_new(desk->report,
                           json_pack("{sb sb}", "mail", desk->policy->alerts.mail.url != NULL,
                                     "webhook", desk->policy->alerts.webhook.url != NULL));
    return true;
}
