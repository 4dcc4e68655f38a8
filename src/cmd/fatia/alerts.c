/* fatia alerts - the inbox. */
#include "cmd/fatia/commands.h"

void print_alerts(Output *out, const CommandRequest *command)
{
    const json_t *alerts = json_object_get(out->report, "alerts");
    bool shows_all = command_request_option(command, "all");
    if (json_array_size(alerts) == 0)
        puts(shows_all ? "There are no alerts."
                       : "There are no new alerts; --all shows those that were cleared.");
    if (json_true_at(out->report, "has_earlier"))
        printf("These are the last %zu; for earlier ones, use --limit.\n\n",
               json_array_size(alerts));
    FOR_EACH_JSON(alert, alerts) {
        fputs(alert_index ? "\n" : "", stdout);
        print_filled(out, alert, "{time:datetime}  {title}");
        g_auto(GStrv) paragraphs = g_strsplit(json_text_at(alert, "message"), "\n", -1);
        for (char **paragraph = paragraphs; *paragraph; paragraph++)
            output_print("    ", "%s", *paragraph);
    }
    if (json_array_size(alerts) > 0 && !shows_all && json_is_at(out->report, "user", out->reader))
        puts("\n'fatia alerts clear' clears these alerts.");
}

void print_alerts_cleared(Output *out, const CommandRequest *command)
{
    print_filled(out, out->report, "Cleared {cleared|alert|alerts}.");
}

void print_alerts_test(Output *out, const CommandRequest *command)
{
    bool has_webhook = json_true_at(out->report, "webhook");
    const char *channels = has_webhook ? "webhook" : NULL;
    if (json_true_at(out->report, "mail"))
        channels = has_webhook ? "mail and webhook" : "mail";
    if (channels)
        print_text(
            "A test is in your inbox, and on its way by %s; 'fatia doctor' says if that fails.",
            channels);
    else
        print_text("A test is in your inbox. The policy has no alerts.mail or alerts.webhook to "
                   "send it by.");
}
