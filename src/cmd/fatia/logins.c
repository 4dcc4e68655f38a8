/* fatia login, fatia logout, fatia admin metrics-token */
#include "cmd/fatia/commands.h"

#include <stdio.h>
#include <unistd.h>

void print_login(Output *out, const CommandRequest *command)
{
    const char *link = json_text_at(out->report, "link");
    Instant expiry = json_instant_at(out->report, "expiry_time");
    output_print("", "%s", link ? link : json_text_at(out->report, "token"));
    if (isatty(STDOUT_FILENO) && link)
        fprintf(stderr, "It logs in whoever opens it, as you, once, until %s.\n",
                output_time(out, expiry));
    else if (isatty(STDOUT_FILENO))
        fprintf(stderr, "Send it as 'Authorization: Bearer TOKEN'. It lasts until %s.\n",
                expiry ? output_time(out, expiry) : "another is made");
}

void print_logout(Output *out, const CommandRequest *command)
{
    output_print("", "Ended %s.",
                 pool_count(out->strings, json_count_at(out->report, "ended"), "login"));
}
