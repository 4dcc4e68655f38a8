#include "os/file.h"

#include "base/error.h"
#include "os/fd.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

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

gboolean file_write(const char *path, const char *text, GError **error)
{
    FILE *file = fopen(path, "we");
    bool is_written = file && fputs(text, file) >= 0;
    if (file && fclose(file) != 0)
        is_written = false;
    return is_written || fail_errno(error, "cannot write %s", path);
}

char *file_read_proc(const char *path)
{
    GString *text = file_read(path, SIZE_MAX, NULL);
    return text ? g_string_free(text, FALSE) : NULL;
}

int64_t proc_text_value(const char *text, const char *key)
{
    for (const char *at = text; at && (at = strstr(at, key)); at++)
        if (at == text || at[-1] == '\n')
            return g_ascii_strtoll(at + strlen(key), NULL, 10);
    return 0;
}

int file_open_log(const char *path, gboolean truncate)
{
    int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC | (truncate ? O_TRUNC : 0);
    int fd = open(path, flags, 0666);
    if (fd >= 0 || errno != ENOENT)
        return fd;
    g_autofree char *folder = g_path_get_dirname(path);
    return g_mkdir_with_parents(folder, 0777) == 0 ? open(path, flags, 0666) : -1;
}
