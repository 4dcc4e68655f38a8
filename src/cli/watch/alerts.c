/* fatia alerts - the inbox. */
#include "cli/commands.h"

#include <stdio.h>

#define INDENT "    "

void tell_alerts(Page *page, const Form *form)
{
    const json_t *alerts = json_object_get(page->report, "alerts");
    bool shows_all = form_option(form, "all");
    if (json_array_size(alerts) == 0)
        puts(shows_all ? "There are no alerts."
                       : "There are no new alerts; --all shows those that were cleared.");
    if (json_is_true(json_object_get(page->report, "has_earlier")))
        printf("These are the last %zu; for earlier ones, use --limit.\n\n",
               json_array_size(alerts));
    FOR_EACH_JSON(alert, alerts) {
        fputs(alert_index ? "\n" : "", stdout);
        page_say("", "%s  %s", page_clock(page, json_instant_at(alert, "time"), "%F %H:%M"),
                 json_text_at(alert, "title"));
        g_auto(GStrv) paragraphs = g_strsplit(json_text_at(alert, "message"), "\n", -1);
        for (char **paragraph = paragraphs; *paragraph; paragraph++)
            page_say(INDENT, "%s", *paragraph);
    }
    if (json_array_size(alerts) > 0 && !shows_all && json_is_at(page->report, "user", page->reader))
        puts("\n'fatia alerts clear' puts these away.");
}

void tell_alerts_cleared(Page *page, const Form *form)
{
    page_say("", "Cleared %s.",
             phrase_count(page->phrases, json_count_at(page->report, "cleared"), "alert"));
}

void tell_alerts_test(Page *page, const Form *form)
{
    bool mails = json_is_true(json_object_get(page->report, "mail"));
    bool hooks = json_is_true(json_object_get(page->report, "webhook"));
    if (mails || hooks)
        page_say(
            "", "A test is in your inbox, and on its way by %s; 'fatia doctor' says if that fails.",
            mails && hooks ? "mail and webhook"
            : mails        ? "mail"
                           : "webhook");
    else
        page_say("", "A test is in your inbox. The policy has no alerts.mail or alerts.webhook to "
                     "send it by.");
}
