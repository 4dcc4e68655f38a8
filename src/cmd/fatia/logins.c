/* fatia login, fatia logout, fatia admin metrics-token - access to the dashboard and its API. */
#include "cmd/fatia/commands.h"

#include <unistd.h>

void print_login(Output *out, const CommandRequest *command)
{
    const char *link = json_text_at(out->report, "link");
    Instant expiry = json_instant_at(out->report, "expiry_time");
    print_text("%s", link ? link : json_text_at(out->report, "token"));
    if (isatty(STDOUT_FILENO) && link)
        fprintf(stderr, "Whoever opens this link is logged in as you. It works once, until %s.\n",
                output_time(out, expiry));
    else if (isatty(STDOUT_FILENO))
        fprintf(stderr, "Send it as 'Authorization: Bearer TOKEN'. It lasts until %s.\n",
                expiry ? output_time(out, expiry) : "another is made");
}

void print_logout(Output *out, const CommandRequest *command)
{
    print_filled(out, out->report, "Ended {ended|login|logins}.");
}
