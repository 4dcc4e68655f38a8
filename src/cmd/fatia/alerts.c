/* fatia alerts - the inbox. */
#include "cmd/fatia/commands.h"

#include <stdio.h>

#define INDENT "    "

void print_alerts(Output *out, const CommandRequest *command)
{
    const json_t *alerts = json_object_get(out->report, "alerts");
    bool shows_all = command_request_option(command, "all");
    if (json_array_size(alerts) == 0)
        puts(shows_all ? "There are no alerts."
                       : "There are no new alerts; --all shows those that were cleared.");
    if (json_is_true(json_object_get(out->report, "has_earlier")))
        printf("These are the last %zu; for earlier ones, use --limit.\n\n",
               json_array_size(alerts));
    FOR_EACH_JSON(alert, alerts) {
        fputs(alert_index ? "\n" : "", stdout);
        output_print("", "%s  %s", output_clock(out, json_instant_at(alert, "time"), "%F %H:%M"),
                     json_text_at(alert, "title"));
        g_auto(GStrv) paragraphs = g_strsplit(json_text_at(alert, "message"), "\n", -1);
        for (char **paragraph = paragraphs; *paragraph; paragraph++)
            output_print(INDENT, "%s", *paragraph);
    }
    if (json_array_size(alerts) > 0 && !shows_all && json_is_at(out->report, "user", out->reader))
        puts("\n'fatia alerts clear' clears these alerts.");
}

void print_alerts_cleared(Output *out, const CommandRequest *command)
{
    output_print("", "Cleared %s.",
                 pool_count(out->strings, json_count_at(out->report, "cleared"), "alert"));
}

void print_alerts_test(Output *out, const CommandRequest *command)
{
    bool mails = json_is_true(json_object_get(out->report, "mail"));
    bool hooks = json_is_true(json_object_get(out->report, "webhook"));
    if (mails || hooks)
        output_print(
            "", "A test is in your inbox, and on its way by %s; 'fatia doctor' says if that fails.",
            mails && hooks ? "mail and webhook"
            : mails        ? "mail"
                           : "webhook");
    else
        output_print("",
                     "A test is in your inbox. The policy has no alerts.mail or alerts.webhook to "
                     "send it by.");
}
