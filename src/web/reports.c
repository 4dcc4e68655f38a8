#include "web/reports.h"

#include "base/calendar.h"
#include "model/report_csv.h"
#include "protocol/report.h"

#include <string.h>

enum { BLOCK_SIZE = 64 << 10 };

static bool fetch(const DaemonClient *client, char **options, ReportReply *reply, GError **error)
{
    CommandRequest command = {"report", .options = options};
    Message *request = message_of(MESSAGE_COMMAND, command_request_fields, &command);
    return report_reply_read(ask(client, request, error), reply, error);
}

static void add_rows(json_t *report, ReportReply *reply, bool has_total)
{
    json_t *rows = json_array();
    for (bool is_read = true; is_read && reply->rows.left > 0; has_total = false) {
        g_auto(ReportRow) row = {0};
        is_read = report_row_read(&reply->rows, &row, NULL);
        if (has_total)
            json_object_set_new(report, "total", report_row_json(&row, NULL));
        else
            json_array_append_new(rows, report_row_json(&row, json_text_at(report, "by")));
    }
    json_object_update(report, reply->head);
    json_object_set_new(report, "rows", rows);
}

GBytes *reports_as_json(const DaemonClient *client, const CommandRequest *command, GError **error)
{
    g_auto(ReportReply) reply = {0};
    if (!fetch(client, command->options, &reply, error))
        return NULL;
    bool is_first = !command_request_option(command, "after");
    g_autoptr(json_t) report = json_copy(reply.head);
    add_rows(report, &reply, is_first);
    g_auto(GStrv) page = is_first ? report_next_page(command->options, &reply, true) : NULL;
    if (page && !fetch(client, page, &reply, error))
        return NULL;
    if (page)
        add_rows(report, &reply, false);
    return bytes_of_json(report);
}

typedef struct {
    DaemonClient client; /* It owns its token. */
    char **options, **next_page;
    GTimeZone *zone;
    Table *table;
    FILE *page; /* writes to `text`, which holds one page at a time */
    char *text;
    size_t length, sent;
} Download;

static void write_page(Download *download, ReportReply *reply, bool is_first)
{
    for (bool is_total = is_first, is_read = true; is_read && reply->rows.left > 0;
         is_total = false) {
        g_auto(ReportRow) row = {0};
        is_read = report_row_read(&reply->rows, &row, NULL);
        if (is_read && !is_total)
            report_csv_add(download->table, &row, download->zone);
    }
    fflush(download->page);
    g_strfreev(download->next_page);
    download->next_page = report_next_page(download->options, reply, is_first);
}

static ssize_t read_download(void *context, uint64_t position, char *buffer, size_t size)
{
    Download *download = context;
    while (download->sent == download->length) {
        g_auto(ReportReply) reply = {0};
        if (!download->next_page)
            return MHD_CONTENT_READER_END_OF_STREAM;
        if (!fetch(&download->client, download->next_page, &reply, NULL))
            return MHD_CONTENT_READER_END_WITH_ERROR;
        rewind(download->page);
        download->sent = 0;
        write_page(download, &reply, false);
    }
    size_t count = MIN(size, download->length - download->sent);
    memcpy(buffer, download->text + download->sent, count);
    download->sent += count;
    return (ssize_t)count;
}

static void download_destroy(void *context)
{
    Download *download = context;
    g_free((char *)download->client.token);
    g_strfreev(download->options);
    g_strfreev(download->next_page);
    g_time_zone_unref(download->zone);
    table_finish(download->table);
    fclose(download->page);
    g_free(download->text);
    g_free(download);
}

HttpResult reports_serve_csv(const HttpRequest *http, const DaemonClient *client,
                             const CommandRequest *command)
{
    g_autoptr(GError) error = NULL;
    g_auto(ReportReply) reply = {0};
    if (!fetch(client, command->options, &reply, &error))
        return http_fail(http, error);
    Download *download =
        NEW(Download, {client->service, g_strdup(client->token)}, g_strdupv(command->options),
            .zone = calendar_zone(json_text_at(reply.head, "timezone")));
    download->page = open_memstream(&download->text, &download->length);
    download->table = report_csv_create(download->page, json_text_at(reply.head, "by"));
    write_page(download, &reply, true);
    Response *response = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, BLOCK_SIZE, read_download, download, download_destroy);
    g_autofree char *name =
        g_strdup_printf("attachment; filename=\"use-by-%s.csv\"", json_text_at(reply.head, "by"));
    MHD_add_response_header(response, "Content-Type", "text/csv; charset=utf-8");
    MHD_add_response_header(response, "Content-Disposition", name);
    return http_respond(http, MHD_HTTP_OK, response);
}
