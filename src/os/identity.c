#include "os/identity.h"

#include "base/error.h"
#include "os/clock.h"
#include "os/fd.h"
#include "os/local_users.h"

#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

/* How long a service waits for the user directory when it starts. */
#define GROUPS_TIMEOUT (3 * SECOND)

/* The child writes this in shared memory. It sends a byte through a pipe after each step. */
typedef struct {
    UserState state;
    gid_t gid;
    int group_count;
    gid_t groups[NGROUPS_MAX];
} LookupResult;

enum { PROGRESS_FD = STDERR_FILENO + 1, STEP_DONE = 's', ALL_DONE = 'a' };

static void report_progress(char progress)
{
    if (write(PROGRESS_FD, &progress, 1) != 1)
        _exit(1);
}

/* getgrouplist() reports no outage: it only leaves groups out. So the user is looked up both before
 * and after it. */
static void look_up(const char *wanted_name, uid_t uid, LookupResult *result)
{
    const struct passwd *user = wanted_name ? user_find(wanted_name, uid) : getpwuid(uid);
    g_autofree char *name = g_strdup(user && !wanted_name ? user->pw_name : wanted_name);
    bool is_found = user != NULL;
    if (is_found) {
        result->gid = user->pw_gid;
        report_progress(STEP_DONE);
        int count = NGROUPS_MAX;
        getgrouplist(name, result->gid, result->groups, &count);
        result->group_count = MIN(count, NGROUPS_MAX);
    }
    report_progress(STEP_DONE);
    result->state = name ? user_state(name, uid, clock_now()) : USER_UNKNOWN;
    if (result->state == USER_VALID && !is_found)
        result->state = USER_UNKNOWN;
    report_progress(ALL_DONE);
}

static bool await_result(int progress, Duration timeout)
{
    char last = STEP_DONE;
    struct pollfd watched = {progress, POLLIN};
    while (last == STEP_DONE)
        if (TEMP_FAILURE_RETRY(poll(&watched, 1, (int)(timeout / 1000))) != 1 ||
            read(progress, &last, 1) != 1)
            return false;
    return true;
}

static bool look_up_in_child(const char *name, uid_t uid, Duration timeout, LookupResult *result)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    auto_fd progress = ends[0];
    pid_t pid = fork();
    if (pid == 0) {
        dup2(ends[1], PROGRESS_FD);
        closefrom(PROGRESS_FD + 1);
        look_up(name, uid, result);
        _exit(0);
    }
    close(ends[1]);
    if (pid < 0)
        return false;
    bool is_done = await_result(progress, timeout);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    return is_done;
}

Identity identity_look_up(const char *name, uid_t uid, Duration timeout)
{
    Identity identity = {USER_UNKNOWN};
    LookupResult *result =
        mmap(NULL, sizeof *result, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (result == MAP_FAILED)
        return identity;
    if (look_up_in_child(name, uid, timeout, result))
        identity = (Identity){result->state, result->gid};
    if (identity.state == USER_VALID)
        identity.groups = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(gid_t)),
                                              result->groups, result->group_count);
    munmap(result, sizeof *result);
    return identity;
}

bool identity_assume(const Identity *identity, uid_t uid, gid_t wanted_gid, GError **error)
{
    const GArray *groups = identity->groups;
    if (setgroups(groups ? groups->len : 0, groups ? (const gid_t *)groups->data : NULL) < 0)
        return fail_errno(error, "cannot set the groups of uid %u", uid);
    /* The group database, not the caller, says which groups a user may have. */
    gid_t gid = wanted_gid != getgid() && group_member(wanted_gid) ? wanted_gid : identity->gid;
    if (setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0)
        return fail_errno(error, "cannot become uid %u", uid);
    return uid == 0 || setuid(0) != 0 || fail(error, ERROR_FAILED, "root could be regained");
}

bool user_become(const char *name, uid_t uid, gid_t own_gid, gid_t wanted_gid, GError **error)
{
    g_auto(Identity) identity = identity_look_up(name, uid, GROUPS_TIMEOUT);
    if (!identity.groups)
        identity.groups = local_user_groups(name, own_gid);
    identity.gid = own_gid;
    return identity_assume(&identity, uid, wanted_gid, error);
}

void identity_clear(Identity *identity)
{
    g_clear_pointer(&identity->groups, g_array_unref);
}
