#include "slurmctl/conf_files.h"

#include "base/error.h"
#include "base/foreach.h"

#include <string.h>
#include <sys/stat.h>

enum { MAX_INCLUDE_DEPTH = 16 };

static void line_destroy(void *data)
{
    ConfLine *line = data;
    g_free(line->path);
    g_free(line->text);
    json_decref(line->pairs);
    g_free(line);
}

const char *conf_find_key(const json_t *pairs, const char *key)
{
    FOR_EACH_MEMBER(spelt, value, pairs)
        if (g_ascii_strcasecmp(spelt, key) == 0)
            return spelt;
    return NULL;
}

char *conf_value(const json_t *pairs, const char *key)
{
    const char *spelt = conf_find_key(pairs, key);
    return g_strstrip(g_strdelimit(g_strdup(spelt ? item_get(pairs, spelt) : ""), "\"", ' '));
}

/* A "#" begins a comment, unless a backslash is before it. */
static char *strip_comment(const char *line)
{
    size_t length = 0;
    while (line[length] && line[length] != '#')
        length += line[length] == '\\' && line[length + 1] ? 2 : 1;
    return g_strchomp(g_strndup(line, length));
}

static json_t *read_pairs(const GRegex *pair, const char *text)
{
    json_t *pairs = json_object();
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pair, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *key = g_match_info_fetch(match, 1);
        g_autofree char *value = g_match_info_fetch(match, 2);
        item_set(pairs, key, "%s", value);
    }
    return pairs;
}

GPtrArray *conf_parse(const char *text, const char *path)
{
    g_autoptr(GRegex) pair = g_regex_new("\\G\\s*([\\w.]+)\\s*=\\s*(\"[^\"]*\"|\\S*)", 0, 0, NULL);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_auto(GStrv) rows = g_strsplit(valid, "\n", -1);
    GPtrArray *lines = g_ptr_array_new_with_free_func(line_destroy);
    for (guint i = 0; rows[i]; i++) {
        ConfLine line = {g_strdup(path), i + 1};
        g_autoptr(GString) joined = g_string_new(NULL);
        GString *spelt = g_string_new(NULL);
        for (;; i++) {
            g_autofree char *bare = strip_comment(rows[i]);
            bool goes_on = g_str_has_suffix(bare, "\\") && rows[i + 1];
            g_string_append_len(joined, bare, (gssize)(strlen(bare) - goes_on));
            g_string_append_printf(spelt, "%s%s", rows[i], goes_on ? "\n" : "");
            if (!goes_on)
                break;
        }
        line.pairs = read_pairs(pair, joined->str);
        line.text = g_string_free(spelt, FALSE);
        g_ptr_array_add(lines, g_memdup2(&line, sizeof line));
    }
    return lines;
}

static void update_pairs(json_t *pairs, const json_t *more)
{
    FOR_EACH_MEMBER(key, value, more) {
        const char *spelt = conf_find_key(pairs, key);
        if (g_ascii_strcasecmp(key, "PartitionName") != 0)
            json_object_set(pairs, spelt ? spelt : key, value);
    }
}

json_t *conf_partitions(const GPtrArray *lines)
{
    json_t *partitions = json_object();
    g_autoptr(json_t) defaults = json_object();
    FOR_EACH(const ConfLine, line, lines) {
        g_autofree char *name = conf_value(line->pairs, "PartitionName");
        bool is_default = g_ascii_strcasecmp(name, "DEFAULT") == 0;
        if (*name && !is_default && !json_object_get(partitions, name))
            json_object_set_new(partitions, name, json_deep_copy(defaults));
        if (*name)
            update_pairs(is_default ? defaults : json_object_get(partitions, name), line->pairs);
    }
    return partitions;
}

/* Returns the file that the line includes, relative to the folder of slurm.conf, or NULL. */
static char *find_include(const ConfFiles *files, const ConfLine *line, const char *cluster)
{
    g_autofree char *bare = g_strchug(strip_comment(line->text));
    size_t length = strlen("Include");
    if (g_ascii_strncasecmp(bare, "Include", length) != 0 || !g_ascii_isspace(bare[length]))
        return NULL;
    g_autoptr(GString) name = g_string_new(g_strstrip(bare + length));
    g_string_replace(name, "%c", cluster, 0);
    g_autofree char *folder = g_path_get_dirname(files->path);
    return g_canonicalize_filename(name->str, folder);
}

static bool read_file(ConfFiles *files, const char *path, const char *cluster, int depth,
                      GError **error)
{
    g_autofree char *text = NULL;
    if (depth > MAX_INCLUDE_DEPTH)
        return fail(error, ERROR_FAILED, "%s includes itself", path);
    if (!g_file_get_contents(path, &text, NULL, error))
        return false;
    if (depth > 0 && !files->included &&
        (g_str_has_prefix(text, INCLUDE_HEADING) || g_str_has_suffix(path, "/fatia.conf")))
        files->included = g_strdup(path);
    g_autoptr(GPtrArray) lines = conf_parse(text, path);
    FOR_EACH(ConfLine, line, lines) {
        g_autofree char *include = find_include(files, line, cluster);
        if (include && !read_file(files, include, cluster, depth + 1, error))
            return false;
        g_ptr_array_add(files->lines, g_memdup2(line, sizeof *line));
        *line = (ConfLine){0};
    }
    return true;
}

/* Looks where Slurm's own commands look. On a configless site, slurmd has a copy in /run. */
static const char *find_clients_conf(const json_t *live)
{
    const char *paths[] = {g_getenv("SLURM_CONF"), config_fact(live, "SLURM_CONF"),
                           "/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf"};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        if (paths[i] && g_file_test(paths[i], G_FILE_TEST_IS_REGULAR))
            return paths[i];
    return NULL;
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat a;
    struct stat b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* SlurmctldHost is like "head(10.0.0.1)". */
static bool is_controllers_host(const json_t *live)
{
    const char *host = config_fact(live, "SlurmctldHost[0]");
    g_autofree char *controller = g_strndup(host, strcspn(host, ".("));
    g_autofree char *here = g_strndup(g_get_host_name(), strcspn(g_get_host_name(), "."));
    return g_ascii_strcasecmp(controller, here) == 0 || g_str_equal(controller, "localhost");
}

ConfFiles *conf_files_read(const json_t *live, GError **error)
{
    const char *path = find_clients_conf(live);
    bool is_controller =
        path && is_controllers_host(live) && is_same_file(path, config_fact(live, "SLURM_CONF"));
    if (!path || (!is_controller && !g_str_equal(config_fact(live, "HASH_VAL"), "Match")))
        return fail_null(
            error, ERROR_FAILED,
            "%s; run this on the controller, or set SLURM_CONF to a copy of the files that it uses",
            path ? "this machine's slurm.conf differs from the controller's"
                 : "this machine has no slurm.conf");
    g_autoptr(ConfFiles) files = g_new0(ConfFiles, 1);
    files->is_controller = is_controller;
    files->path = g_canonicalize_filename(path, NULL);
    files->lines = g_ptr_array_new_with_free_func(line_destroy);
    if (!read_file(files, files->path, config_fact(live, "ClusterName"), 0, error))
        return NULL;
    return g_steal_pointer(&files);
}

void conf_files_destroy(ConfFiles *files)
{
    g_free(files->path);
    g_free(files->included);
    g_ptr_array_unref(files->lines);
    g_free(files);
}
