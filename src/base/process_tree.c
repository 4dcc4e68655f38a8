#include "base/process_tree.h"

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    pid_t pid, parent;
    bool zombie;
} Process;

static bool read_process(const char *pid, Process *process)
{
    g_autofree char *path = g_build_filename("/proc", pid, "stat", NULL);
    g_autofree char *stat = NULL;
    if (!g_ascii_isdigit(*pid) || !g_file_get_contents(path, &stat, NULL, NULL))
        return false;

    /* "PID (NAME) STATE PARENT ...", where NAME may itself hold a parenthesis. */
    const char *rest = strrchr(stat, ')');
    if (!rest)
        return false;
    *process =
        (Process){(pid_t)strtol(pid, NULL, 10), (pid_t)strtol(rest + 3, NULL, 10), rest[2] == 'Z'};
    return true;
}

/* Maps each pid to a GArray of its children. */
static GHashTable *read_families(void)
{
    GHashTable *families = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    for (const char *name; proc && (name = g_dir_read_name(proc));) {
        Process process;
        if (!read_process(name, &process))
            continue;
        GArray *children = g_hash_table_lookup(families, GINT_TO_POINTER(process.parent));
        if (!children) {
            children = g_array_new(FALSE, FALSE, sizeof process);
            g_hash_table_insert(families, GINT_TO_POINTER(process.parent), children);
        }
        g_array_append_val(children, process);
    }
    return families;
}

int process_tree_signal(int signal, GHashTable *spared)
{
    g_autoptr(GHashTable) families = read_families();
    GQueue parents = G_QUEUE_INIT;
    int alive = 0;
    for (void *parent = GINT_TO_POINTER(getpid()); parent; parent = g_queue_pop_head(&parents)) {
        GArray *children = g_hash_table_lookup(families, parent);
        for (guint i = 0; children && i < children->len; i++) {
            const Process *child = &g_array_index(children, Process, i);
            if (spared && g_hash_table_contains(spared, GINT_TO_POINTER(child->pid)))
                continue;
            alive += kill(child->pid, signal) == 0 && !child->zombie;
            g_queue_push_tail(&parents, GINT_TO_POINTER(child->pid));
        }
    }
    return alive;
}
