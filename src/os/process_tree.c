#include "os/process_tree.h"

#include "base/foreach.h"
#include "os/file.h"

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* These are indices of fields in /proc/PID/stat, counted from the field after the name. */
enum { STAT_STATE, STAT_PARENT, STAT_FIRST_TIME = 11, STAT_LAST_TIME = 14, STAT_THREADS = 17 };

typedef struct {
    pid_t pid, parent;
    bool is_dead;
    int64_t ticks;
} Process;

static bool read_process(pid_t pid, Process *process)
{
    g_autofree char *stat = pid ? process_read(pid, "stat") : NULL;
    /* "PID (NAME) STATE PARENT ...", where NAME may itself hold a parenthesis. */
    char *at = stat ? strrchr(stat, ')') : NULL;
    if (!at)
        return false;
    bool is_zombie = at[2] == 'Z';
    int64_t values[STAT_THREADS + 1];
    at += strlen(") Z");
    for (int i = STAT_PARENT; i <= STAT_THREADS; i++)
        values[i] = g_ascii_strtoll(at, &at, 10);

    /* A process whose first thread has exited shows as a zombie too. */
    *process = (Process){pid, (pid_t)values[STAT_PARENT], is_zombie && values[STAT_THREADS] <= 1};
    for (int i = STAT_FIRST_TIME; i <= STAT_LAST_TIME; i++)
        process->ticks += values[i];
    return true;
}

/* Maps each pid to a GArray of its children. */
static GHashTable *read_children_map(void)
{
    GHashTable *children_of =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    for (const char *name; proc && (name = g_dir_read_name(proc));) {
        Process process;
        if (!read_process((pid_t)strtol(name, NULL, 10), &process))
            continue;
        GArray *children = g_hash_table_lookup(children_of, GINT_TO_POINTER(process.parent));
        if (!children) {
            children = g_array_new(FALSE, FALSE, sizeof process);
            g_hash_table_insert(children_of, GINT_TO_POINTER(process.parent), children);
        }
        g_array_append_val(children, process);
    }
    return children_of;
}

GArray *process_tree_list(pid_t root, GHashTable *spared)
{
    g_autoptr(GHashTable) children_of = read_children_map();
    GArray *found = g_array_new(FALSE, FALSE, sizeof(pid_t));
    GQueue parents = G_QUEUE_INIT;
    for (void *parent = GINT_TO_POINTER(root); parent; parent = g_queue_pop_head(&parents)) {
        GArray *children = g_hash_table_lookup(children_of, parent);
        for (guint i = 0; children && i < children->len; i++) {
            const Process *child = &g_array_index(children, Process, i);
            if (spared && g_hash_table_contains(spared, GINT_TO_POINTER(child->pid)))
                continue;
            if (!child->is_dead)
                g_array_append_vals(found, &child->pid, 1);
            g_queue_push_tail(&parents, GINT_TO_POINTER(child->pid));
        }
    }
    return found;
}

static void add_children(GArray *pids, pid_t parent)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", parent);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (const char *thread; threads && (thread = g_dir_read_name(threads));) {
        g_autofree char *file = g_strdup_printf("task/%s/children", thread);
        g_autofree char *children = process_read(parent, file);
        pid_t child = 0;
        for (char *at = children; at && (child = (pid_t)strtol(at, &at, 10));)
            g_array_append_val(pids, child);
    }
}

GArray *process_tree_list_fast(pid_t root)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(pid_t));
    add_children(found, root);
    for (guint i = 0; i < found->len; i++)
        add_children(found, g_array_index(found, pid_t, i));
    return found;
}

void process_list_signal(const GArray *pids, pid_t root, int signal)
{
    g_autoptr(GHashTable) signalled = g_hash_table_new(NULL, NULL);
    pid_t roots_session = getsid(root);
    FOR_EACH_ELEMENT(pid_t, pid, pids) {
        /* A group in root's own session may hold processes that are not on the list. */
        pid_t group = getsid(*pid) == roots_session ? 0 : getpgid(*pid);
        if (group <= 1)
            kill(*pid, signal);
        else if (g_hash_table_add(signalled, GINT_TO_POINTER(group)))
            killpg(group, signal);
    }
}

int process_tree_signal(pid_t root, int signal, GHashTable *spared)
{
    g_autoptr(GArray) pids = process_tree_list(root, spared);
    process_list_signal(pids, root, signal);
    return (int)pids->len;
}

char *process_read(pid_t pid, const char *file)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, file);
    return file_read_proc(path);
}

int64_t process_value(pid_t pid, const char *file, const char *key)
{
    g_autofree char *text = process_read(pid, file);
    return proc_text_value(text, key);
}

int64_t process_cpu_time(pid_t pid)
{
    Process process;
    return read_process(pid, &process) ? process.ticks * G_USEC_PER_SEC / sysconf(_SC_CLK_TCK) : 0;
}
