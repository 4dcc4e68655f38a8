#include "syntax/gres.h"

#include "base/error.h"

#include <string.h>

static bool read_count(const char *text, int64_t *count)
{
    return g_ascii_string_to_signed(text, 10, 0, INT32_MAX, count, NULL);
}

bool gpu_count_parse(const char *text, char **type, int64_t *count, GError **error)
{
    if (!text || read_count(text, count))
        return true;
    g_auto(GStrv) parts = g_strsplit(text, ":", 2);
    *count = 1;
    if (!parts[0] || !g_ascii_isalnum(*parts[0]) || (parts[1] && !read_count(parts[1], count)))
        return fail(error, ERROR_FAILED,
                    BAD_GRES "'%s' is not a number of GPUs; write it like 2 or a100:2", text);
    if (*count > 0 && *type && !g_str_equal(*type, parts[0]))
        return fail(error, ERROR_FAILED,
                    BAD_GRES "a job's GPUs are of one type, or of any; name one type, or none");
    if (*count > 0 && !*type)
        *type = g_strdup(parts[0]);
    return true;
}

bool gres_parse(const char *text, char **type, int64_t *count, GError **error)
{
    if (!text || g_ascii_strcasecmp(text, "none") == 0)
        return true;
    g_auto(GStrv) items = g_strsplit(*text ? text : ",", ",", -1);
    for (char **item = items; *item; item++) {
        const char *name = *item + (g_str_has_prefix(*item, "gres:") ? strlen("gres:") : 0);
        if (!g_str_equal(name, "gpu") && !g_str_has_prefix(name, "gpu:"))
            return fail(error, ERROR_FAILED,
                        BAD_GRES
                        "'%s' is not known; write it like --gres=gpu:2 or --gres=gpu:a100:2",
                        *item);
        if (!gpu_count_parse(name[strlen("gpu")] ? name + strlen("gpu:") : "1", type, count, error))
            return false;
    }
    return true;
}
