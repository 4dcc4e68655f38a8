#include "confine/cgroup.h"

#include "os/fd.h"
#include "os/file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

const char *cgroup_mount(void)
{
    static const char *const paths[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"};
    struct statfs found;
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        if (statfs(paths[i], &found) == 0 && found.f_type == CGROUP2_SUPER_MAGIC)
            return paths[i];
    return NULL;
}

bool cgroup_write(const char *cgroup, const char *file, const char *format, ...)
{
    g_autofree char *path = g_build_filename(cgroup, file, NULL);
    auto_fd fd = open(path, O_WRONLY | O_CLOEXEC);
    va_list arguments;
    va_start(arguments, format);
    bool is_written = fd >= 0 && vdprintf(fd, format, arguments) >= 0;
    va_end(arguments);
    return is_written;
}

char *cgroup_read(const char *cgroup, const char *file)
{
    g_autofree char *path = g_build_filename(cgroup, file, NULL);
    return file_read_proc(path);
}

int64_t cgroup_value(const char *cgroup, const char *file, const char *key)
{
    g_autofree char *text = cgroup_read(cgroup, file);
    return proc_text_value(text, key);
}

pid_t cgroup_fork(const char *cgroup)
{
    auto_fd fd = open(cgroup, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct clone_args how = {.flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = fd};
    return fd < 0 ? -1 : (pid_t)syscall(SYS_clone3, &how, sizeof how);
}

GArray *cgroup_processes(const char *cgroup)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autofree char *text = cgroup_read(cgroup, "cgroup.procs");
    pid_t pid = 0;
    for (char *at = text; at && (pid = (pid_t)strtol(at, &at, 10)) > 0;)
        g_array_append_val(pids, pid);
    return pids;
}
