#include "joblog/lines.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>
#include <unistd.h>

enum { BLOCK = 1 << 16, MAX_LINE_LENGTH = 1 << 20 };

Lines lines_open(const char *path, Progress *progress)
{
    Lines lines = {.progress = progress,
                   .partial = g_string_new(NULL),
                   .ahead = g_ptr_array_new_with_free_func(g_free)};
    lines.file = g_str_equal(path, "-") ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rbe");
    lines.has_ended = !lines.file;
    if (lines.file)
        gzbuffer(lines.file, BLOCK);
    else
        fail_errno(&lines.failure, "cannot open it");
    return lines;
}

void lines_close(Lines *lines)
{
    g_clear_pointer(&lines->file, gzclose);
    g_string_free(lines->partial, TRUE);
    g_ptr_array_unref(lines->ahead);
    g_clear_error(&lines->failure);
}

/* Any line may begin with a byte order mark, because files may have been joined. */
static void end_line(Lines *lines)
{
    const char *text = lines->partial->str;
    g_ptr_array_add(lines->ahead,
                    g_strdup(text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? 3 : 0)));
    g_string_truncate(lines->partial, 0);
}

static void split_block(Lines *lines, const char *at)
{
    while (*at) {
        size_t length = strcspn(at, "\r\n");
        bool ends_a_pair = length == 0 && *at == '\n' && lines->after_return;
        g_string_append_len(lines->partial, at, (gssize)length);
        at += length;
        lines->after_return = *at == '\r';
        if (*at && !ends_a_pair)
            end_line(lines);
        at += *at != 0;
    }
}

static void read_block(Lines *lines)
{
    char block[BLOCK + 1];
    int count = gzread(lines->file, block, BLOCK);
    int code = Z_OK;
    gzerror(lines->file, &code);
    if (code == Z_ERRNO)
        fail_errno(&lines->failure, "cannot read it");
    else if (code != Z_OK)
        fail(&lines->failure, ERROR_FAILED,
             "its gzip data is damaged or cut short; fetch it again");
    else if (memchr(block, 0, count))
        fail(&lines->failure, ERROR_FAILED,
             "it is not plain text: perhaps UTF-16, a workbook or another archive than gzip; save "
             "it as CSV in UTF-8");
    else if (lines->partial->len > MAX_LINE_LENGTH)
        fail(&lines->failure, ERROR_FAILED, "a line is over the limit of %d MiB",
             MAX_LINE_LENGTH >> 20);
    lines->has_ended = lines->failure || count == 0;
    if (lines->failure)
        return;
    block[count] = 0;
    split_block(lines, block);
    if (count == 0 && lines->partial->len > 0)
        end_line(lines);
    if (lines->progress)
        lines->progress("Reading line", lines->number, 0);
}

const char *lines_peek(Lines *lines, guint skipped)
{
    while (lines->next + skipped >= lines->ahead->len && !lines->has_ended)
        read_block(lines);
    return lines->next + skipped < lines->ahead->len ? lines->ahead->pdata[lines->next + skipped]
                                                     : NULL;
}

char *lines_next(Lines *lines)
{
    if (lines->next > lines->ahead->len / 2) {
        g_ptr_array_remove_range(lines->ahead, 0, lines->next);
        lines->next = 0;
    }
    char *line = (char *)lines_peek(lines, 0);
    lines->next += line != NULL;
    lines->number += line != NULL;
    return line;
}
