/* fatia storage - how much of an account's storage is in use. The filesystem enforces its size. */
#include "cmd/fatia/commands.h"

#include <fts.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

/* Reads the use from the filesystem, if the path is its own volume or is under a project quota of
 * XFS or ext4. Such a path shows a different size from its parent. */
static bool ask_filesystem(const char *path, int64_t *used)
{
    g_autofree char *parent_path = g_build_filename(path, "..", NULL);
    struct statvfs own;
    struct statvfs parent;
    if (statvfs(path, &own) < 0 || statvfs(parent_path, &parent) < 0 ||
        (own.f_fsid == parent.f_fsid && own.f_blocks == parent.f_blocks))
        return false;
    *used = (int64_t)((own.f_blocks - own.f_bfree) * own.f_frsize);
    return true;
}

/* Adds up the blocks as du does. Returns false if some of the tree was not seen. */
static bool walk(const char *path, int64_t max_files, int64_t *used)
{
    g_autoptr(GHashTable) linked = g_hash_table_new(NULL, NULL);
    FTS *tree = fts_open((char *[]){(char *)path, NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_XDEV | FTS_NOCHDIR, NULL);
    bool is_complete = tree;
    for (const FTSENT *entry; tree && max_files > 0 && (entry = fts_read(tree)); max_files--) {
        int kind = entry->fts_info;
        const struct stat *file = entry->fts_statp;
        if (kind == FTS_DNR || kind == FTS_NS || kind == FTS_ERR)
            is_complete = false;
        else if (kind != FTS_DP && (kind == FTS_D || file->st_nlink == 1 ||
                                    g_hash_table_add(linked, GSIZE_TO_POINTER(file->st_ino))))
            *used += file->st_blocks * S_BLKSIZE;
    }
    if (tree)
        fts_close(tree);
    return is_complete && max_files > 0;
}

void storage_measure(json_t *storage, int64_t max_files)
{
    const char *path = json_text_at(storage, "path");
    int64_t used = 0;
    bool is_known = ask_filesystem(path, &used);
    const char *fault = is_known || access(path, R_OK | X_OK) == 0 ? NULL : g_strerror(errno);
    bool is_complete = is_known || (!fault && walk(path, max_files, &used));
    JSON_SET(storage, {"used_bytes", fault ? json_null() : json_integer(used)},
             {"is_complete", json_boolean(is_complete)}, {"error", json_of_text(fault)});
}

static const char *rounded_size(Output *out, double bytes)
{
    const char *unit = "KMGTP";
    for (bytes /= 1024; bytes >= 1024 && unit[1]; unit++)
        bytes /= 1024;
    return output_format(out, bytes < 100 ? "%.3g%c" : "%.0f%c", bytes, *unit);
}

const char *storage_describe(Output *out, const json_t *storage)
{
    double used = json_number_at(storage, "used_bytes");
    double size = json_number_at(storage, "size_bytes");
    const char *of = size > 0 ? output_format(out, " of %s", rounded_size(out, size)) : "";
    if (json_text_at(storage, "error"))
        return output_format(out, "use%s unknown (%s)", of, json_text_at(storage, "error"));
    return output_format(out, "%s%s%s used%s",
                         json_true_at(storage, "is_complete") ? "" : "at least ",
                         rounded_size(out, used), of,
                         size > 0 ? output_format(out, " (%.0f%%)", 100 * used / size) : "");
}

static void print_storage(Output *out, const CommandRequest *command)
{
    static const JsonColumn columns[] = {
        {"ACCOUNT", "account"}, {"PATH", "path"}, {"USE", NULL, storage_describe}, {0}};
    json_table_print(out, columns, json_object_get(out->report, "storage"),
                     *command->args ? "That account has no storage."
                                    : "None of your accounts has storage.");
}

bool command_storage(const Invocation *invocation, GError **error)
{
    json_t *report = client_command(&invocation->command, error);
    FOR_EACH_JSON(storage, json_object_get(report, "storage"))
        storage_measure((json_t *)storage, INT64_MAX);
    return print_report(report, invocation, print_storage);
}
