/* fatia login, fatia logout, fatia admin metrics-token */
#include "cli/commands.h"

#include <stdio.h>
#include <unistd.h>

void tell_login(Page *page, const Form *form)
{
    const char *link = json_text_at(page->report, "link");
    Instant expiry = json_instant_at(page->report, "expiry_time");
    page_say("", "%s", link ? link : json_text_at(page->report, "token"));
    if (isatty(STDOUT_FILENO) && link)
        fprintf(stderr, "It logs in whoever opens it, as you, once, until %s.\n",
                page_time(page, expiry));
    else if (isatty(STDOUT_FILENO))
        fprintf(stderr, "Send it as 'Authorization: Bearer TOKEN'. It lasts until %s.\n",
                expiry ? page_time(page, expiry) : "another is made");
}

void tell_logout(Page *page, const Form *form)
{
    page_say("", "Ended %s.",
             phrase_count(page->phrases, json_count_at(page->report, "ended"), "login"));
}
