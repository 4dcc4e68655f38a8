/* fatia storage */
#include "cmd/fatia/storage.h"

#include "base/size.h"
#include "client/client.h"
#include "cmd/fatia/commands.h"
#include "cmd/fatia/json_table.h"

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

/* A volume of its own knows its use, and so does a folder under a project quota of XFS or ext4,
 * which then shows another size than its parent. */
static bool ask_filesystem(const char *path, int64_t *used)
{
    g_autofree char *above = g_build_filename(path, "..", NULL);
    struct statvfs own;
    struct statvfs parent;
    if (statvfs(path, &own) < 0 || statvfs(above, &parent) < 0 ||
        (own.f_fsid == parent.f_fsid && own.f_blocks == parent.f_blocks))
        return false;
    *used = (int64_t)((own.f_blocks - own.f_bfree) * own.f_frsize);
    return true;
}

/* As du counts. False if some of the tree was not seen. */
static bool walk(const char *path, int64_t most_files, int64_t *used)
{
    g_autoptr(GHashTable) linked = g_hash_table_new(NULL, NULL);
    FTS *tree = fts_open((char *[]){(char *)path, NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_XDEV | FTS_NOCHDIR, NULL);
    bool is_whole = tree;
    for (const FTSENT *entry; tree && most_files > 0 && (entry = fts_read(tree)); most_files--) {
        int kind = entry->fts_info;
        const struct stat *file = entry->fts_statp;
        if (kind == FTS_DNR || kind == FTS_NS || kind == FTS_ERR)
            is_whole = false;
        else if (kind != FTS_DP && (kind == FTS_D || file->st_nlink == 1 ||
                                    g_hash_table_add(linked, GSIZE_TO_POINTER(file->st_ino))))
            *used += file->st_blocks * S_BLKSIZE;
    }
    if (tree)
        fts_close(tree);
    return is_whole && most_files > 0;
}

void storage_measure(json_t *storage, int64_t most_files)
{
    const char *path = json_text_at(storage, "path");
    int64_t used = 0;
    bool is_told = ask_filesystem(path, &used);
    const char *fault = is_told || access(path, R_OK | X_OK) == 0 ? NULL : g_strerror(errno);
    bool is_complete = is_told || (!fault && walk(path, most_files, &used));
    json_object_update_new(
        storage, json_pack("{so sb so}", "used_bytes", fault ? json_null() : json_integer(used),
                           "is_complete", is_complete, "error", json_of_text(fault)));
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
                         json_is_true(json_object_get(storage, "is_complete")) ? "" : "at least ",
                         rounded_size(out, used), of,
                         size > 0 ? output_format(out, " (%.0f%%)", 100 * used / size) : "");
}

bool command_storage(const Invocation *invocation, GError **error)
{
    g_autoptr(json_t) report = client_command(&invocation->command, error);
    FOR_EACH_JSON(storage, json_object_get(report, "storage"))
        storage_measure((json_t *)storage, INT64_MAX);
    if (report && invocation->json)
        print_json(report);
    if (!report || invocation->json)
        return report;

    g_auto(Output) out = output_open(report);
    static const JsonColumn columns[] = {
        {"ACCOUNT", "account"}, {"PATH", "path"}, {"USE", NULL, storage_describe}, {0}};
    json_table_print(&out, columns, json_object_get(report, "storage"),
                     *invocation->command.args ? "That account has no storage."
                                               : "None of your accounts has storage.");
    return true;
}
