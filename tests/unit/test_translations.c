/* The compiler checks only the English of a format. */
#include "check.h"
#include "text/language.h"

#include <string.h>

static char *conversions_of(const char *format)
{
    GString *found = g_string_new(NULL);
    for (const char *at = format; (at = strchr(at, '%')); at += 2)
        g_string_append_c(found, at[1]);
    return g_string_free(found, FALSE);
}

static void each_translation_takes_the_arguments_of_the_english(void **state)
{
    for (const Translation *entry = translations; **entry; entry++)
        for (Language language = ENGLISH; language < LANGUAGE_COUNT; language++) {
            g_autofree char *wanted = conversions_of((*entry)[ENGLISH]);
            g_autofree char *found = conversions_of((*entry)[language]);
            assert_string_equal(found, wanted);
            assert_int_equal(strspn(found, "s"), strlen(found));
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_translation_takes_the_arguments_of_the_english),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
