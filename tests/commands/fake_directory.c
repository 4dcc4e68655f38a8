/* A name service module that stands in for LDAP or SSSD. FAKE_DIRECTORY names a folder with:
 *
 *   users   its users, as in /etc/passwd; each is also in the group PROJECT_GID
 *   fault   "KIND AFTER WHO", or nothing. KIND is hang, fail, or absent for "no such user". It
 *           begins once `calls` has AFTER bytes. WHO is a name, or * for every lookup.
 *   calls   grows by a byte with each lookup
 *   hung    gets a line with the pid of each process that begins to hang
 *
 * Like the real modules, it holds one lock for the whole process during a lookup. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <nss.h>
#include <pthread.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* the C library finds these with dlsym */

enum { PROJECT_GID = 62100, WORD_SIZE = 64, POLL_MICROSECONDS = 10000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static FILE *open_file(const char *name, const char *mode)
{
    const char *folder = getenv("FAKE_DIRECTORY");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder ? folder : "/nonexistent", name);
    return fopen(path, mode);
}

/* Returns the size that the file had. */
static long append(const char *name, const char *text)
{
    FILE *file = open_file(name, "ae");
    if (!file)
        return 0;
    long size = ftell(file);
    fputs(text, file);
    fclose(file);
    return size;
}

static bool has_fault(const char *wanted, const char *name, long call)
{
    char kind[WORD_SIZE];
    char after[WORD_SIZE];
    char who[WORD_SIZE];
    FILE *file = open_file("fault", "re");
    if (!file)
        return false;
    bool is_read = fscanf(file, "%63s %63s %63s", kind, after, who) == 3;
    fclose(file);
    return is_read && strcmp(kind, wanted) == 0 && call >= strtol(after, NULL, 10) &&
           (strcmp(who, "*") == 0 || strcmp(who, name) == 0);
}

static enum nss_status apply_fault(const char *name, int *error)
{
    long call = append("calls", ".");
    pthread_mutex_lock(&lock);
    if (has_fault("hang", name, call)) {
        char line[WORD_SIZE];
        snprintf(line, sizeof line, "%d\n", getpid());
        append("hung", line);
    }
    while (has_fault("hang", name, call))
        usleep(POLL_MICROSECONDS);
    pthread_mutex_unlock(&lock);
    if (has_fault("fail", name, call)) {
        *error = ECONNREFUSED;
        return NSS_STATUS_UNAVAIL;
    }
    return has_fault("absent", name, call) ? NSS_STATUS_NOTFOUND : NSS_STATUS_SUCCESS;
}

/* Finds `name`, or `uid` if that is NULL. */
static enum nss_status find(const char *name, uid_t uid, struct passwd *entry, char *buffer,
                            size_t size, int *error)
{
    FILE *file = open_file("users", "re");
    bool is_found = false;
    for (struct passwd *read;
         file && !is_found && fgetpwent_r(file, entry, buffer, size, &read) == 0;)
        is_found = name ? strcmp(entry->pw_name, name) == 0 : entry->pw_uid == uid;
    if (file)
        fclose(file);
    *error = ENOENT;
    const char *who = is_found ? entry->pw_name : name;
    enum nss_status status = apply_fault(who ? who : "", error);
    return status == NSS_STATUS_SUCCESS && !is_found ? NSS_STATUS_NOTFOUND : status;
}

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
enum nss_status _nss_fakedirectory_getpwnam_r(const char *name, struct passwd *entry, char *buffer,
                                              size_t size, int *error)
{
    return find(name, 0, entry, buffer, size, error);
}

enum nss_status _nss_fakedirectory_getpwuid_r(uid_t uid, struct passwd *entry, char *buffer,
                                              size_t size, int *error)
{
    return find(NULL, uid, entry, buffer, size, error);
}

enum nss_status _nss_fakedirectory_initgroups_dyn(const char *name, gid_t own_gid, long *count,
                                                  const long *slots, gid_t **groups, long limit,
                                                  int *error)
{
    struct passwd entry;
    char buffer[PATH_MAX];
    enum nss_status status = find(name, 0, &entry, buffer, sizeof buffer, error);
    if (status == NSS_STATUS_SUCCESS && *count < *slots)
        (*groups)[(*count)++] = PROJECT_GID;
    return status;
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
