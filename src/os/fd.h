/* fd.h - file descriptors that close at the end of their scope. */
#pragma once

#include <errno.h>
#include <unistd.h>

static inline void fd_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

static inline int fd_steal(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

#define auto_fd __attribute__((cleanup(fd_close))) int
