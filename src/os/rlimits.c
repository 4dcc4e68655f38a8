#include "os/rlimits.h"

#include "base/error.h"

#include <stdint.h>
#include <string.h>
#include <sys/resource.h>

static const struct {
    const char *name;
    int resource;
} resources[] = {
    {"AS", RLIMIT_AS},         {"CORE", RLIMIT_CORE},   {"CPU", RLIMIT_CPU},
    {"DATA", RLIMIT_DATA},     {"FSIZE", RLIMIT_FSIZE}, {"MEMLOCK", RLIMIT_MEMLOCK},
    {"NOFILE", RLIMIT_NOFILE}, {"NPROC", RLIMIT_NPROC}, {"RSS", RLIMIT_RSS},
    {"STACK", RLIMIT_STACK},
};

/* Returns a bit for each row of `resources` that the name stands for; 0 if it is unknown. */
static unsigned rows_named(const char *name)
{
    if (g_str_equal(name, "ALL"))
        return ~0U;
    if (g_str_has_prefix(name, "RLIMIT_"))
        name += strlen("RLIMIT_");
    for (size_t row = 0; row < G_N_ELEMENTS(resources); row++)
        if (g_str_equal(name, resources[row].name))
            return 1U << row;
    return 0;
}

char *rlimits_describe(const char *choice, GError **error)
{
    g_autofree char *list = g_ascii_strup(choice && *choice ? choice : "ALL", -1);
    g_auto(GStrv) names = g_strsplit(g_str_equal(list, "NONE") ? "" : list, ",", -1);
    unsigned chosen = 0;
    for (char **name = names; *name; name++) {
        unsigned rows = rows_named(g_strstrip(*name));
        if (!rows)
            return fail_null(
                error, ERROR_USAGE,
                "Invalid --propagate specification: write ALL, NONE, or some of AS, CORE, CPU, "
                "DATA, FSIZE, MEMLOCK, NOFILE, NPROC, RSS and STACK, with commas between them");
        chosen |= rows;
    }
    GString *text = g_string_new(NULL);
    for (size_t row = 0; row < G_N_ELEMENTS(resources); row++) {
        struct rlimit limit;
        if ((chosen & 1U << row) && getrlimit(resources[row].resource, &limit) == 0)
            g_string_append_printf(text, "%s%s=%ju", text->len ? "," : "", resources[row].name,
                                   (uintmax_t)limit.rlim_cur);
    }
    return g_string_free(text, FALSE);
}

void rlimits_apply(const char *limits)
{
    for (size_t row = 0; limits && row < G_N_ELEMENTS(resources); row++) {
        const char *found = strstr(limits, resources[row].name); /* no name is part of another */
        const char *rest = found ? found + strlen(resources[row].name) : "";
        struct rlimit limit;
        if (rest[0] != '=' || !g_ascii_isdigit(rest[1]) ||
            getrlimit(resources[row].resource, &limit) < 0)
            continue;
        rlim_t wanted = g_ascii_strtoull(rest + 1, NULL, 10);
        limit.rlim_cur = MIN(wanted, limit.rlim_max);
        setrlimit(resources[row].resource, &limit);
    }
}
