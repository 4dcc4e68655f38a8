/* The compiler checks nothing of a template. */
#include "check.h"
#include "text/sentence.h"

#include <string.h>

/* Returns the placeholders in sorted order, without the words of a count. */
static char *placeholders_of(const char *template)
{
    g_autoptr(GList) found = NULL;
    g_auto(GStrv) pieces = g_strsplit_set(template, "{}", 0);
    assert_int_equal(g_strv_length(pieces) % 2, 1);
    for (guint i = 1; i < g_strv_length(pieces); i += 2) {
        char *words = strchr(pieces[i], '|');
        if (words) {
            assert_non_null(strchr(words + 1, '|'));
            words[1] = '\0';
        }
        found = g_list_insert_sorted(found, pieces[i], (GCompareFunc)strcmp);
    }
    GString *list = g_string_new(NULL);
    for (const GList *item = found; item; item = item->next)
        g_string_append_printf(list, "{%s}", (const char *)item->data);
    return g_string_free(list, FALSE);
}

static void each_translation_takes_the_arguments_of_the_english(void **state)
{
    for (const Translation *entry = translations; **entry; entry++)
        for (Language language = ENGLISH; language < LANGUAGE_COUNT; language++) {
            g_autofree char *wanted = placeholders_of((*entry)[ENGLISH]);
            g_autofree char *found = placeholders_of((*entry)[language]);
            assert_string_equal(found, wanted);
        }
}

/* Returns the set of a file's templates: its string literals that have a space or a count. */
static GHashTable *templates_of(const char *path)
{
    g_autofree char *source = NULL;
    assert_true(g_file_get_contents(path, &source, NULL, NULL));
    g_autoptr(GRegex) joints = g_regex_new("/\\*.*?\\*/|\"\\s+\"", G_REGEX_DOTALL, 0, NULL);
    g_autofree char *code = g_regex_replace_literal(joints, source, -1, 0, "", 0, NULL);
    g_auto(GStrv) pieces = g_strsplit(code, "\"", 0);
    GHashTable *templates = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 1; i < g_strv_length(pieces); i += 2)
        if (strpbrk(pieces[i], " |"))
            g_hash_table_add(templates, g_strdup(pieces[i]));
    return templates;
}

static void each_template_of_a_wait_is_translated_with_the_same_placeholders(void **state)
{
    g_autoptr(GHashTable) templates = templates_of(SOURCES "/text/wait_text.c");
    for (const Translation *entry = wait_translations; **entry; entry++) {
        const char *english = (*entry)[ENGLISH];
        if (!g_hash_table_remove(templates, english))
            fail_msg("unused or repeated: %s", english);
        for (Language language = PORTUGUESE; language < LANGUAGE_COUNT; language++) {
            g_autofree char *wanted = placeholders_of(english);
            g_autofree char *found = placeholders_of(translate(language, english));
            assert_string_equal(translate(language, english), (*entry)[language]);
            assert_string_equal(found, wanted);
        }
    }
    g_autoptr(GList) untranslated = g_hash_table_get_keys(templates);
    if (untranslated)
        fail_msg("not translated: %s", (const char *)untranslated->data);
}

static void a_sentence_shows_each_kind_of_value_in_its_language(void **state)
{
    static const struct {
        Language language;
        const char *template, *wanted;
    } cases[] = {
        {ENGLISH, "{job.name}, {job.none}, {half.none}", "{half}é, ?, ?"},
        {ENGLISH, "{one|job|jobs}, {day|job|jobs}", "1 job, 86400 jobs"},
        {ENGLISH, "{day:duration} {day:clock} {bytes:size}", "1d 1-00:00:00 2G"},
        {ENGLISH, "{one:time}, {day:time}, {half} {half:factor}", "00:00, Fri 00:00, 0.5 0.500"},
        {ENGLISH, "{bytes:count} {half:percent1} {half:%.2f} {half:number}",
         "2,147,483,648 50.0% 0.50 0.5"},
        {ENGLISH, "{half:duration} {half:seconds} {day:date}", "0s 1s 1970-01-02"},
        {ENGLISH, "{names}; {names.1}", "ana, bo; bo"},
        {ITALIAN, "{one:time}, {day:time}, {half} {half:factor}", "00:00, ven 00:00, 0,5 0,500"},
    };
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    g_autoptr(json_t) values =
        json_loads("{\"job\": {\"name\": \"{half}é\"}, \"one\": 1, \"half\": 0.5,"
                   "\"names\": [\"ana\", \"bo\"], \"day\": 86400, \"bytes\": 2147483648}",
                   0, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Locale locale = {cases[i].language, SECOND, zone};
        g_autofree char *found = sentence_format(&locale, cases[i].template, values);
        assert_string_equal(found, cases[i].wanted);
    }
}

static void a_link_counts_the_characters_of_the_whole_paragraph(void **state)
{
    g_autoptr(json_t) values = json_pack("{ss ss}", "name", "é🙂", "label", "12_3");
    g_autoptr(json_t) paragraph = json_object();
    sentence_add(paragraph, &(Locale){ENGLISH}, "{name}.", values);
    sentence_add(paragraph, &(Locale){ENGLISH}, "Job {label:job}.", values);
    g_autoptr(json_t) wanted = json_pack("{ss s[{ss si si}]}", "text", "é🙂. Job 12_3.", "links",
                                         "kind", "job", "start", 8, "end", 12);
    assert_true(json_equal(paragraph, wanted));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_translation_takes_the_arguments_of_the_english),
        cmocka_unit_test(each_template_of_a_wait_is_translated_with_the_same_placeholders),
        cmocka_unit_test(a_sentence_shows_each_kind_of_value_in_its_language),
        cmocka_unit_test(a_link_counts_the_characters_of_the_whole_paragraph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
