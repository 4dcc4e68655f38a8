/* Preloaded into a monitor, it wins a race that a user could only hope to: it renames the folder
 * FATIA_TEST_SWAP into the place of a job's new TMPDIR. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

int mkdir(const char *path, mode_t mode)
{
    int result = mkdirat(AT_FDCWD, path, mode);
    const char *other = getenv("FATIA_TEST_SWAP");
    if (result == 0 && other && strstr(path, "/scratch/fatia-"))
        rename(other, path);
    return result;
}
