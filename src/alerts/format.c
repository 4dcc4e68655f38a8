#include "alerts/format.h"

#include "text/alert_text.h"

#include <inttypes.h>
#include <string.h>

enum {
    BYTES_IN_WORD = 39, /* so that an encoded word fits a header's line */
    DEFAULT_LINE = 76,
    MAX_LINE_LENGTH = 900,      /* SMTP allows 998 */
    MAX_CHAT_TEXT_BYTES = 1900, /* in bytes; Discord allows 2,000 characters, and the others more */
};

char *alert_mail_sender(const Policy *policy)
{
    const char *domain = policy->alerts.mail.domain;
    return policy->alerts.mail.from
               ? g_strdup(policy->alerts.mail.from)
               : g_strconcat("fatia@", domain ? domain : g_get_host_name(), NULL);
}

static Locale sending_locale(const Policy *policy, const Alert *alert)
{
    return (Locale){.language = ENGLISH, .now = alert->time, .zone = policy->zone};
}

/* Returns the length of the whole characters that fit in `limit` bytes. */
static size_t fitting(const char *text, size_t limit)
{
    return strlen(text) <= limit ? strlen(text)
                                 : (size_t)(g_utf8_prev_char(text + limit + 1) - text);
}

/* Encodes as in RFC 2047. A name that looks like an encoded word is encoded too, or readers would
 * decode it. */
static void add_subject(GString *mail, const char *subject)
{
    g_string_append(mail, "Subject:");
    if (g_str_is_ascii(subject) && !strstr(subject, "=?") && strlen(subject) < MAX_LINE_LENGTH) {
        g_string_append_printf(mail, " %s\r\n", subject);
        return;
    }
    for (size_t length = 0; *subject; subject += length) {
        length = fitting(subject, BYTES_IN_WORD);
        g_autofree char *word = g_base64_encode((const guchar *)subject, length);
        g_string_append_printf(mail, " =?UTF-8?B?%s?=\r\n", word);
    }
}

/* Wraps a paragraph. A command in quotes stays on one line, to be copied. */
static void add_paragraph(GString *mail, const char *text)
{
    while (*text) {
        size_t length = fitting(text, MAX_LINE_LENGTH);
        size_t gap = 0;
        bool is_quoted = *text == '\'';
        for (size_t i = 1; i < length && (i <= DEFAULT_LINE || !gap); i++) {
            if (text[i] == '\'')
                is_quoted = text[i - 1] == ' ';
            else if (text[i] == ' ' && !is_quoted)
                gap = i;
        }
        if (gap && length > DEFAULT_LINE)
            length = gap;
        g_string_append_printf(mail, "%.*s\r\n", (int)length, text);
        text += length + (text[length] == ' ');
    }
}

static void add_message(GString *text, const Locale *locale, const Alert *alert)
{
    g_autofree char *message = alert_message(locale, alert);
    g_auto(GStrv) paragraphs = g_strsplit(message, "\n", -1);
    for (char **paragraph = paragraphs; *paragraph; paragraph++)
        add_paragraph(text, *paragraph);
}

char *alert_format_mail(const Policy *policy, const Alert *alert, const char *address)
{
    g_autofree char *sender = alert_mail_sender(policy);
    g_autofree char *date = calendar_format(alert->time, policy->zone, "%a, %d %b %Y %T %z");
    Locale locale = sending_locale(policy, alert);
    g_autofree char *title = alert_title(&locale, alert);
    g_autofree char *subject = g_strdup_printf("[%s] %s", policy->cluster, title);
    GString *mail = g_string_new(NULL);
    g_string_printf(mail, "From: Fatia <%s>\r\nTo: %s\r\nDate: %s\r\n", sender, address, date);
    add_subject(mail, subject);
    g_string_append_printf(mail,
                           "Message-ID: <fatia.%" PRId64 ".%" PRId64 "%s>\r\n"
                           "Auto-Submitted: auto-generated\r\n"
                           "X-Fatia-Kind: %s\r\n"
                           "MIME-Version: 1.0\r\n"
                           "Content-Type: text/plain; charset=utf-8\r\n"
                           "Content-Transfer-Encoding: 8bit\r\n\r\n",
                           alert->id, alert->time, strchr(sender, '@'), alert->kind);
    add_message(mail, &locale, alert);
    return g_string_free(mail, FALSE);
}

/* Chat services differ in their markup and their escapes, but all show a code block as it is. Some
 * still find mentions and links there, so the characters that begin those, or that could end the
 * block, are replaced with look-alikes. */
static char *chat_text(const Policy *policy, const Locale *locale, const Alert *alert)
{
    g_autofree char *title = alert_title(locale, alert);
    g_autofree char *people = alert->recipients ? g_strjoinv(", ", alert->recipients) : NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "[%s] %s\n", policy->cluster, title);
    add_message(text, locale, alert);
    if (people)
        g_string_append_printf(text, "For: %s\n", people);
    g_string_replace(text, "\r", "", 0);
    g_string_replace(text, "`", "'", 0);
    g_string_replace(text, "@", "\uFF20", 0);
    g_string_replace(text, "<", "\uFF1C", 0);
    size_t length = fitting(text->str, MAX_CHAT_TEXT_BYTES);
    return g_strdup_printf("```\n%.*s%s```", (int)length, text->str,
                           length < text->len ? "...\n" : "");
}

char *alert_format_webhook(const Policy *policy, const Alert *alert)
{
    Locale locale = sending_locale(policy, alert);
    g_autoptr(json_t) report = alert_to_json(&locale, alert);
    g_autofree char *text = chat_text(policy, &locale, alert);
    /* Slack and Mattermost read "text". Discord reads "content" and "allowed_mentions". */
    JSON_SET(report, {"cluster", json_of_text(policy->cluster)}, {"text", json_of_text(text)},
             {"content", json_of_text(text)}, {"allowed_mentions", json_pack("{s[]}", "parse")});
    return json_dumps(report, JSON_COMPACT | JSON_ENSURE_ASCII);
}
