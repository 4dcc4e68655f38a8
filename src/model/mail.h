/* mail.h - --mail-type and --mail-user. The bits are stored: add to their end only. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    MAIL_BEGIN = 1 << 0,
    MAIL_END = 1 << 1,
    MAIL_FAIL = 1 << 2,
    MAIL_REQUEUE = 1 << 3,
    MAIL_INVALID_DEPEND = 1 << 4,
    MAIL_TIME_LIMIT = 1 << 5,
    MAIL_TIME_LIMIT_90 = 1 << 6,
    MAIL_TIME_LIMIT_80 = 1 << 7,
    MAIL_TIME_LIMIT_50 = 1 << 8,
    MAIL_ARRAY_TASKS = 1 << 9,
};

/* Reads "end,FAIL", or NULL for none. Like Slurm, it fails only if it knows no word of the list. */
bool mail_types_parse(const char *text, unsigned *types, GError **error);

/* Returns a list such as "END,FAIL"; NULL if no bit is set. */
char *mail_types_format(unsigned types);

/* Returns whether the text is a plain name@host or user name, which is safe in a header. */
bool mail_is_address(const char *text);

/* Returns a user's address. "ana" and "LAB\ana" become ana@domain, and a name with an "@" is an
 * address already. The result may still fail mail_is_address. */
char *mail_address_of(const char *name, const char *domain);

/* Returns up to ten addresses from a list like "ana,LAB\bia,c@example.org"; NULL if it has none. It
 * skips anything else, such as a template's "<your address>". */
char **mail_addresses_in(const char *list);
