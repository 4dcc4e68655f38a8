#include "base/file.h"

#include "base/error.h"
#include "base/fd.h"

#include <fcntl.h>
#include <stdio.h>

GString *file_read(const char *path, size_t limit, GError **error)
{
    auto_fd fd = path ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    const char *name = path ? path : "standard input";
    g_autoptr(GString) text = g_string_new(NULL);
    char block[BUFSIZ];
    ssize_t count = -1;
    while (fd >= 0 && text->len <= limit && (count = read(fd, block, sizeof block)) > 0)
        g_string_append_len(text, block, count);
    if (count < 0)
        fail_errno(error, "cannot read %s", name);
    else if (text->len > limit)
        fail(error, ERROR_FAILED, "%s is over the limit of %zu MiB", name, limit >> 20);
    else
        return g_steal_pointer(&text);
    return NULL;
}
