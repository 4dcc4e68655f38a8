#include "base/log.h"

#include "base/text.h"

#include <errno.h>
#include <stdio.h>

void log_line(const char *format, ...)
{
    g_autofree char *text = FORMAT_ARGUMENTS(format);
    g_autofree char *printable = text_printable(text);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, printable);
}
