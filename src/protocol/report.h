/* report.h - a reply that is JSON and then records, such as the ReportRows of `fatia report`.
 *
 * The first reply has the total, and unless it is by job, the other rows. Jobs come in further
 * replies, a page at a time. */
#pragma once

#include "model/report_row.h"
#include "protocol/message.h"

typedef struct {
    Message *message;
    json_t *head;
    Cursor rows;
} ReportReply;

Message *report_reply_write(const json_t *head, const GByteArray *rows);

/* Takes ownership of `message`. It may be NULL if receiving it failed and has set `error`. */
bool report_reply_read(Message *message, ReportReply *reply, GError **error);

/* Returns a copy of `options` that asks for the page of jobs after `last`, which is the first reply
 * or a page; NULL if there is no such page. */
char **report_next_page(char *const *options, const ReportReply *last, bool is_first);

void report_reply_clear(ReportReply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReportReply, report_reply_clear)
