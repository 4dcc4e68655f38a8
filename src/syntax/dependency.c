#include "syntax/dependency.h"

#include "base/error.h"
#include "base/scan.h"
#include "model/job.h"

#include <inttypes.h>
#include <string.h>

#define UNFULFILLED "(unfulfilled)"
#define FAILED "(failed)"

enum { MAX_CONDITIONS = 10000 };

static const char *const words[] = {
    [AFTER_START] = "after",       [AFTER_ANY] = "afterany",        [AFTER_OK] = "afterok",
    [AFTER_NOT_OK] = "afternotok", [AFTER_SAME_TASK] = "aftercorr", [SINGLETON] = "singleton",
};

/* Reads "7", "7_2", "7_*" or "7+5". */
static bool read_parent(const char **text, Condition *condition)
{
    condition->task = NO_TASK;
    condition->minutes = 0;
    if (!scan_number(text, UINT32_MAX, &condition->id) || condition->id == 0)
        return false;
    if (scan_word(text, "_*"))
        condition->task = EVERY_TASK;
    else if (scan_word(text, "_") && !scan_number(text, UINT32_MAX, &condition->task))
        return false;
    return condition->kind != AFTER_START || !scan_word(text, "+") ||
           scan_number(text, UINT32_MAX, &condition->minutes);
}

/* Reads "afterok:7:8" or "singleton". An id without a kind has that of the item before it. */
static bool read_item(const char **text, Condition *condition, GArray *conditions)
{
    size_t length = strspn(*text, G_CSET_a_2_z G_CSET_A_2_Z);
    for (ConditionKind kind = 0; kind < G_N_ELEMENTS(words); kind++)
        if (length == strlen(words[kind]) && scan_word(text, words[kind])) {
            *condition = (Condition){kind};
            if (kind != SINGLETON && !scan_word(text, ":"))
                return false;
        }
    do {
        if (condition->kind != SINGLETON && !read_parent(text, condition))
            return false;
        condition->has_failed = !scan_word(text, UNFULFILLED) && scan_word(text, FAILED);
        g_array_append_val(conditions, *condition);
    } while (condition->kind != SINGLETON && scan_word(text, ":"));
    return true;
}

bool dependency_parse(const char *text, Dependency *dependency, GError **error)
{
    *dependency = (Dependency){g_array_new(FALSE, FALSE, sizeof(Condition))};
    if (!text || !*text || g_str_equal(text, "0"))
        return true;
    dependency->needs_one = strchr(text, '?');
    if (dependency->needs_one && strchr(text, ','))
        return fail(error, ERROR_DEPENDENCY,
                    "a dependency needs all its parts (',') or one of them ('?'); do not mix them");

    Condition condition = {AFTER_ANY};
    bool is_valid = true;
    do
        is_valid = read_item(&text, &condition, dependency->conditions);
    while (is_valid && (scan_word(&text, ",") || scan_word(&text, "?")) && *text);
    if (!is_valid || *text)
        return fail(error, ERROR_DEPENDENCY,
                    "write a dependency like afterok:7:8, with after, afterany, afterok, "
                    "afternotok or aftercorr; or write singleton");
    return dependency->conditions->len <= MAX_CONDITIONS ||
           fail(error, ERROR_DEPENDENCY,
                "a job may depend on at most %d jobs; depend on an array instead", MAX_CONDITIONS);
}

char *dependency_format(const Dependency *dependency)
{
    GString *text = g_string_new(NULL);
    FOR_EACH_CONDITION(condition, dependency) {
        if (condition_index > 0)
            g_string_append_c(text, dependency->needs_one ? '?' : ',');
        g_string_append(text, words[condition->kind]);
        if (condition->kind != SINGLETON)
            g_string_append_printf(text, ":%" PRId64 "%s", condition->id,
                                   condition->task == EVERY_TASK ? "_*" : "");
        if (condition->kind != SINGLETON && condition->task >= 0)
            g_string_append_printf(text, "_%" PRId64, condition->task);
        if (condition->minutes)
            g_string_append_printf(text, "+%" PRId64, condition->minutes);
        g_string_append(text, condition->has_failed ? FAILED : UNFULFILLED);
    }
    return g_string_free(text, text->len == 0);
}

const char *condition_word(ConditionKind kind)
{
    return words[kind];
}

void dependency_clear(Dependency *dependency)
{
    g_clear_pointer(&dependency->conditions, g_array_unref);
}
