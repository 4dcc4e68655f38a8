#include "client/script.h"

#include "base/error.h"
#include "base/text.h"
#include "os/file.h"

#include <string.h>

#define MAX_SCRIPT_BYTES (4U << 20)

enum { MAX_WARNINGS = 10 };

static void add_word(Script *script, const char *word, guint line)
{
    g_ptr_array_add(script->words, g_strdup(word));
    g_array_append_val(script->lines, line);
}

static void begin(Script *script)
{
    script->words = g_ptr_array_new_with_free_func(g_free);
    script->lines = g_array_new(FALSE, FALSE, sizeof(guint));
    script->warnings = g_ptr_array_new_with_free_func(g_free);
    add_word(script, "sbatch", 0);
}

static void warn(Script *script, guint line, const char *why)
{
    if (script->warnings->len < MAX_WARNINGS)
        g_ptr_array_add(script->warnings, g_strdup_printf("line %u is ignored: %s", line, why));
}

/* Splits a directive as Slurm does, and not as a shell does: nothing is expanded, "#" ends the line
 * even inside a word, and a backslash does not protect a space. */
static bool split_words(GPtrArray *words, const char *text, GError **error)
{
    g_autoptr(GString) word = g_string_new(NULL);
    char quote = 0;
    for (const char *c = text;; c++) {
        bool ends_line = !*c || (!quote && *c == '#');
        if (ends_line || (!quote && g_ascii_isspace(*c))) {
            if (word->len > 0)
                g_ptr_array_add(words, g_strdup(word->str));
            g_string_truncate(word, 0);
        } else if (*c == '\\') {
            if (c[1] && !g_ascii_isspace(c[1]))
                g_string_append_c(word, *++c);
        } else if (quote ? *c == quote : *c == '"' || *c == '\'') {
            quote = (char)(quote ? 0 : *c);
        } else {
            g_string_append_c(word, *c);
        }
        if (ends_line)
            return !quote || fail(error, ERROR_FAILED, "Unmatched %c; close the quotation", quote);
    }
}

static bool read_directive(Script *script, const char *text, guint line, GError **error)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    if (!split_words(words, text, error))
        return false;
    for (guint i = 0; i < words->len; i++) {
        if (g_str_equal(words->pdata[i], ":") || (i == 0 && g_str_equal(words->pdata[i], "hetjob")))
            return fail(error, ERROR_FAILED,
                        "Unexpected '%s', which would begin a second part of the job; remove it",
                        (char *)words->pdata[i]);
        add_word(script, words->pdata[i], line);
    }
    return true;
}

/* Reads a PBS or LSF directive, if it gives the name or the time. It goes first, so that #SBATCH
 * lines override it. Only the earliest of each kind counts. */
static void read_foreign_directive(Script *script, const char *text, guint line)
{
    static const char *const translations[][2] = {{"#PBS -N ", "--job-name="},
                                                  {"#BSUB -J ", "--job-name="},
                                                  {"#PBS -l walltime=", "--time="}};
    for (size_t i = 0; i < G_N_ELEMENTS(translations); i++) {
        const char *value =
            g_str_has_prefix(text, translations[i][0]) ? text + strlen(translations[i][0]) : "";
        if (*value && !strpbrk(value, " ,\"'")) {
            if (script->has_foreign & 1U << i)
                return;
            script->has_foreign |= 1U << i;
            g_ptr_array_insert(script->words, 1, g_strconcat(translations[i][1], value, NULL));
            g_array_insert_val(script->lines, 1, line);
            return;
        }
    }
    warn(script, line, "it is for another scheduler; write it with #SBATCH");
}

static bool read_line(Script *script, char *text, guint line, bool *in_header, GError **error)
{
    const char *start = text + strspn(text, " \t");
    *in_header &= !*start || *start == '#';
    if (!*in_header) {
        if (g_str_has_prefix(start, "#SBATCH"))
            warn(script, line, "#SBATCH must come before the first command");
        return true;
    }
    if (g_str_has_prefix(text, "#SBATCH"))
        return read_directive(script, text + strlen("#SBATCH"), line, error);
    if (g_str_has_prefix(text, "#SLURM"))
        return read_directive(script, text + strlen("#SLURM"), line, error);
    if (g_str_has_prefix(start, "#SBATCH"))
        warn(script, line, "#SBATCH must begin the line");
    else if (g_ascii_strncasecmp(text, "#sbatch -", strlen("#sbatch -")) == 0)
        warn(script, line, "#SBATCH must be in capitals");
    else if (g_str_has_prefix(text, "#PBS") || g_str_has_prefix(text, "#BSUB"))
        read_foreign_directive(script, text, line);
    return true;
}

static void normalise(GString *text)
{
    size_t kept = 0;
    for (size_t i = g_str_has_prefix(text->str, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
         i < text->len; i++)
        if (text->str[i] != '\r' || text->str[i + 1] != '\n')
            text->str[kept++] = text->str[i];
    g_string_truncate(text, kept);
}

static bool check_text(const GString *text, GError **error)
{
    if (text->len == 0)
        return fail(error, ERROR_FAILED, "Batch script is empty!");
    if (g_str_has_prefix(text->str, "\xff\xfe") || g_str_has_prefix(text->str, "\xfe\xff"))
        return fail(error, ERROR_FAILED, "the script is saved as UTF-16; save it as UTF-8");
    if (!g_str_has_prefix(text->str, "#!"))
        return fail(error, ERROR_FAILED,
                    "This does not look like a batch script. Begin it with a line such as "
                    "#!/bin/bash, or run a program with --wrap");
    if (strlen(text->str) != text->len)
        return fail(error, ERROR_FAILED,
                    "the script contains a NUL byte; keep binary data in another file");
    return text->str[strcspn(text->str, "\r\n")] != '\r' ||
           fail(error, ERROR_FAILED,
                "the script's lines end in CR alone; save it with Unix line endings");
}

bool script_read(Script *script, const char *path, GError **error)
{
    begin(script);
    script->text = file_read(path, MAX_SCRIPT_BYTES, error);
    if (!script->text) {
        g_prefix_error(error, "Unable to open file: ");
        return false;
    }
    normalise(script->text);
    if (!check_text(script->text, error))
        return false;

    g_autofree char *copy = g_strdup(script->text->str);
    char *rest = copy;
    bool in_header = true;
    for (guint line = 1; rest; line++) {
        if (!read_line(script, strsep(&rest, "\n"), line, &in_header, error)) {
            g_prefix_error(error, "%s: line %u: ", path ? path : "standard input", line);
            return false;
        }
    }
    return true;
}

void script_wrap(Script *script, const char *command)
{
    begin(script);
    script->text = g_string_new(NULL);
    g_string_printf(script->text, "#!/bin/sh\n%s\n", command);
}

void script_clear(Script *script)
{
    if (script->text)
        g_string_free(script->text, TRUE);
    g_clear_pointer(&script->words, g_ptr_array_unref);
    g_clear_pointer(&script->lines, g_array_unref);
    g_clear_pointer(&script->warnings, g_ptr_array_unref);
}
