#include "cmd/slurm/step/streams.h"

#include "base/error.h"
#include "os/file.h"
#include "syntax/file_patterns.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

static void close_file(void *fd)
{
    close(GPOINTER_TO_INT(fd));
}

GHashTable *streams_create_files(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_file);
}

static int copy(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

/* Opens each log once, however many streams go to it. */
static int open_file(const Streams *streams, const char *path, int stream)
{
    g_autofree char *key = g_strconcat(stream == STDIN_FILENO ? "<" : ">", path, NULL);
    int fd = GPOINTER_TO_INT(g_hash_table_lookup(streams->files, key));
    if (fd)
        return fd;
    fd = stream == STDIN_FILENO ? open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC)
                                : file_open_log(path, streams->choice.truncates);
    if (fd >= 0)
        g_hash_table_insert(streams->files, g_steal_pointer(&key), GINT_TO_POINTER(fd));
    return fd;
}

/* Returns the descriptor that a task's stream finally goes to, borrowed. A pattern may also be
 * "all", "none", or the number of the only task that has srun's own stream. */
static int find_end(const Streams *streams, int64_t task, int stream, bool *is_shared,
                    GError **error)
{
    const char *const *patterns = streams->choice.patterns;
    const char *pattern =
        stream == STDERR_FILENO && !patterns[stream] ? patterns[STDOUT_FILENO] : patterns[stream];
    int64_t only = streams->terminal ? 0 : -1;
    bool is_own = !pattern || g_ascii_strcasecmp(pattern, "all") == 0 ||
                  g_ascii_string_to_signed(pattern, 10, 0, streams->tasks - 1, &only, NULL);
    *is_shared = is_own && only < 0 && streams->tasks > 1;
    if (is_own && (only < 0 || only == task))
        return stream;
    if (is_own || g_ascii_strcasecmp(pattern, "none") == 0)
        return open_file(streams, "/dev/null", stream);

    g_autofree char *path = job_expand_path(streams->job, streams->step, task, pattern);
    g_autofree char *next = job_expand_path(streams->job, streams->step, task + 1, pattern);
    *is_shared = streams->tasks > 1 && g_str_equal(path, next);
    int fd = open_file(streams, path, stream);
    if (fd < 0)
        fail_errno(error, "cannot open %s", path);
    return fd;
}

static int open_relayed(const Streams *streams, int64_t task, int stream, int end)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    if (stream == STDIN_FILENO) {
        relay_add_input(streams->relay, end, ends[1]);
        return ends[0];
    }
    int width = snprintf(NULL, 0, "%" PRId64, streams->tasks - 1);
    g_autofree char *label =
        streams->choice.has_labels ? g_strdup_printf("%*" PRId64 ": ", width, task) : NULL;
    relay_add_output(streams->relay, ends[0], end, label,
                     streams->tasks > 1 && !streams->choice.is_unbuffered);
    return ends[1];
}

bool streams_open(const Streams *streams, int64_t task, int fds[3], GError **error)
{
    const Terminal *terminal = task == 0 ? streams->terminal : NULL;
    for (int stream = 0; stream <= STDERR_FILENO; stream++) {
        bool is_shared = false;
        int end = find_end(streams, task, stream, &is_shared, error);
        if (end < 0)
            return false;
        bool is_labelled = streams->choice.has_labels && stream != STDIN_FILENO;
        if (terminal && isatty(end))
            fds[stream] = copy(terminal->slave);
        else if (is_shared || is_labelled || isatty(end))
            fds[stream] = open_relayed(streams, task, stream, end);
        else
            fds[stream] = copy(end);
        if (fds[stream] < 0)
            return fail_errno(error, "cannot make the streams of task %" PRId64, task);
    }
    if (terminal) {
        relay_add_input(streams->relay, STDIN_FILENO, copy(terminal->master));
        relay_add_output(streams->relay, copy(terminal->master),
                         isatty(STDOUT_FILENO) ? STDOUT_FILENO : STDIN_FILENO, NULL, false);
    }
    return true;
}
