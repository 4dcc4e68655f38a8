#include "protocol/report.h"

#include "base/error.h"

#include <inttypes.h>

static const Field head_fields[] = {{"json", FIELD_TEXT, 0}, {0}};

Message *report_reply_write(const json_t *head, const GByteArray *rows)
{
    g_autofree char *json = json_dumps(head, JSON_COMPACT);
    return g_byte_array_append(message_of(MESSAGE_DONE, head_fields, &json), rows->data, rows->len);
}

bool report_reply_read(Message *message, ReportReply *reply, GError **error)
{
    report_reply_clear(reply);
    if (!message)
        return false;
    g_autofree char *json = NULL;
    *reply = (ReportReply){message, .rows = message_body(message)};
    record_read(&reply->rows, head_fields, &json, NULL);
    reply->head = json_loads(json, 0, NULL);
    return reply->head || fail(error, ERROR_FAILED, "fatiad's answer cannot be read");
}

char **report_next_page(char *const *options, const ReportReply *last, bool is_first)
{
    if (!json_is_at(last->head, "by", "job") || !(is_first || json_object_get(last->head, "after")))
        return NULL;
    g_autofree char *after = g_strdup_printf("after=%" PRId64, json_count_at(last->head, "after"));
    g_autofree char *as_of = g_strdup_printf("as-of=%" PRId64, json_instant_at(last->head, "now"));
    char **next = g_strdupv((char **)options);
    strv_add(&next, after);
    strv_add(&next, as_of);
    return next;
}

void report_reply_clear(ReportReply *reply)
{
    g_clear_pointer(&reply->message, g_byte_array_unref);
    json_decref(g_steal_pointer(&reply->head));
}
