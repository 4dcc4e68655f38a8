/* users.c - makes the demo's invented people valid users, when it is preloaded into fatiad.
 *
 * Each name in DEMO_USERS, a list like ",ana,gil,", becomes another name for DEMO_UID. */
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct passwd *getpwnam(const char *name)
{
    static struct passwd entry;
    static char texts[4096];
    static char alias[256];
    struct passwd *found = NULL;
    const char *users = getenv("DEMO_USERS");
    const char *uid = getenv("DEMO_UID");
    snprintf(alias, sizeof alias, ",%s,", name);
    if (!users || !uid || !strstr(users, alias)) {
        getpwnam_r(name, &entry, texts, sizeof texts, &found);
        return found;
    }
    getpwuid_r(strtoul(uid, NULL, 10), &entry, texts, sizeof texts, &found);
    snprintf(alias, sizeof alias, "%s", name);
    entry.pw_name = alias;
    return found;
}
