#include "model/alert.h"

#define F(member, name) NAMED_FIELD(Alert, member, name)
#define ALERT_FIELDS                                                                               \
    F(id, "id"), F(time, "time"), F(kind, "kind"), F(recipients, "recipients"), F(job, "job"),     \
        F(items, "items"), F(series, "series"), F(array, "array"), F(closes_at, "closes_at"),      \
        F(count, "count")
const Field alert_fields[] = {ALERT_FIELDS, {0}};
const Field inbox_alert_fields[] = {ALERT_FIELDS, F(is_cleared, "is_cleared"), {0}};

const Field delivery_fields[] = {
    NAMED_FIELD(Delivery, key, "key"),        NAMED_FIELD(Delivery, alert, "alert"),
    NAMED_FIELD(Delivery, channel, "outlet"), NAMED_FIELD(Delivery, address, "address"),
    NAMED_FIELD(Delivery, due, "due"),        {0}};

json_t *alert_items(const Alert *alert)
{
    return json_loads(alert->items ? alert->items : "[]", 0, NULL);
}

void alert_add_item(Alert *alert, json_t *item)
{
    g_autoptr(json_t) items = alert_items(alert);
    json_array_append(items, item);
    g_free(alert->items);
    alert->items = json_dumps(items, JSON_COMPACT);
}
