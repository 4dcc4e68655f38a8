#include "model/alert.h"

#include <inttypes.h>

#define F(member, name) NAMED_FIELD(Alert, member, name)
#define ALERT_FIELDS                                                                               \
    F(id, "id"), F(time, "time"), F(kind, "kind"), F(recipients, "recipients"), F(job, "job"),     \
        F(title, "title"), F(message, "message"), F(series, "series"), F(array, "array"),          \
        F(closes_at, "closes_at"), F(count, "count"), F(plural, "plural"), F(others, "others")
const Field alert_fields[] = {ALERT_FIELDS, {0}};
const Field inbox_alert_fields[] = {ALERT_FIELDS, F(is_cleared, "is_cleared"), {0}};

const Field delivery_fields[] = {
    NAMED_FIELD(Delivery, key, "key"),        NAMED_FIELD(Delivery, alert, "alert"),
    NAMED_FIELD(Delivery, channel, "outlet"), NAMED_FIELD(Delivery, address, "address"),
    NAMED_FIELD(Delivery, due, "due"),        {0}};

char *alert_title(const Alert *alert)
{
    return alert->count > 1 ? g_strdup_printf("%" PRId64 " %s", alert->count, alert->plural)
                            : g_strdup(alert->title);
}

char *alert_message(const Alert *alert)
{
    if (alert->count <= 1)
        return g_strdup(alert->message);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "The first: %s.\n%s\nThe others:", alert->title, alert->message);
    int64_t unlisted = alert->count - 1;
    for (char **title = alert->others; title && *title; title++, unlisted--)
        g_string_append_printf(text, "\n- %s", *title);
    if (unlisted > 0)
        g_string_append_printf(text, "\n- and %" PRId64 " more", unlisted);
    return g_string_free(text, FALSE);
}

json_t *alert_to_json(const Alert *alert)
{
    g_autofree char *title = alert_title(alert);
    g_autofree char *message = alert_message(alert);
    json_t *recipients = json_array();
    for (char **name = alert->recipients; name && *name; name++)
        json_array_append_new(recipients, json_of_text(*name));
    return json_pack("{sI so so so so sI so so}", "id", (json_int_t)alert->id, "time",
                     json_of_instant(alert->time), "kind", json_of_text(alert->kind), "recipients",
                     recipients, "job", json_of_text(alert->job), "count", (json_int_t)alert->count,
                     "title", json_of_text(title), "message", json_of_text(message));
}

void alert_destroy(Alert *alert)
{
    record_clear(alert_fields, alert);
    g_free(alert);
}

void delivery_destroy(Delivery *delivery)
{
    record_clear(delivery_fields, delivery);
    g_free(delivery);
}
