/* What the parsers make of hostile input: the right values, and the limits on what it may cost. */
#include "../fuzz/fuzz.h"
#include "base/idset.h"
#include "check.h"
#include "client/environment.h"
#include "client/script.h"
#include "joblog/read.h"
#include "model/array.h"
#include "slurmctl/command.h"
#include "syntax/job_ref.h"

#include <string.h>

/* `part` is repeated, with its number in place of a "#". */
static GString *repeat(const char *head, const char *part, int count, const char *tail)
{
    GString *text = g_string_new(head);
    const char *mark = strchr(part, '#');
    for (int i = 0; i < count; i++)
        if (mark)
            g_string_append_printf(text, "%.*s%d%s", (int)(mark - part), part, i, mark + 1);
        else
            g_string_append(text, part);
    return g_string_append(text, tail);
}

/* Takes ownership of the text. `cause` is part of its first problem, or NULL if it is valid. */
static void check_policy(GString *given, const char *cause)
{
    g_autoptr(GString) text = given;
    g_autoptr(GPtrArray) problems = NULL;
    g_autoptr(Policy) policy = policy_read(&(PolicySource){"p", text, fuzz_machine()}, &problems);
    const char *message = problems->len ? ((Problem *)problems->pdata[0])->message : "nothing";
    if (cause ? policy || !strstr(message, cause) : !policy)
        fail_msg("of '%.60s' it says %s", text->str, message);
}

#define HEAD "version: 1\n"

static void a_policy_is_refused_just_past_each_limit(void **state)
{
    check_policy(repeat(HEAD "tmp_dir: /", "x", 4095, ""), NULL);
    check_policy(repeat(HEAD "tmp_dir: /", "x", 4096, ""), "tmp_dir is over 4096 bytes");
    check_policy(repeat(HEAD "admins: [&a x", ",*a", 1999, "]"), NULL);
    check_policy(repeat(HEAD "admins: [&a x", ",*a", 2000, "]"), "more than 2000 anchors");
    check_policy(repeat(HEAD "admins: ", "[", 15, "]]]]]]]]]]]]]]]"), "needs one value");
    check_policy(repeat(HEAD "admins: ", "[", 16, ""), "nested more than 16 deep");
    check_policy(repeat(HEAD "partitions:\n", " p#:\n", 1000, ""), NULL);
    check_policy(repeat(HEAD "partitions:\n", " p#:\n", 1001, ""), "more than 1000 entries");
    check_policy(repeat(HEAD "nodes:\n", " n#:\n", 20001, ""), "more than 20000 entries");
    check_policy(repeat(HEAD "users: {u: {also: [", "root,", 1001, "]}}"),
                 "more than 1000 entries");
}

static GString *chain_of_accounts(int depth)
{
    GString *text = g_string_new(HEAD "accounts:\n a1:\n");
    for (int i = 2; i <= depth; i++)
        g_string_append_printf(text, " a%d: {parent: a%d}\n", i, i - 1);
    return text;
}

static void accounts_nest_32_deep(void **state)
{
    check_policy(chain_of_accounts(32), NULL);
    check_policy(chain_of_accounts(33), "over 32 long");
}

static void aliases_cannot_multiply_a_policy_without_end(void **state)
{
    g_autoptr(GString) many = repeat(HEAD "admins: &a [", "x,", 2000, "]\naccounts:\n");
    check_policy(repeat(many->str, " a#: {managers: *a}\n", 250, ""), "more than 500000 values");
    g_autoptr(GString) name = repeat("ana", " ", 4000, "");
    g_autofree char *large =
        g_strdup_printf(HEAD "admins: &a [&b '%s', *b, *b]\naccounts:\n", name->str);
    check_policy(repeat(large, " a#: {managers: *a}\n", 1500, ""), "or 16 MiB");
}

static void what_a_policy_would_misread_is_refused(void **state)
{
    check_policy(g_string_new(HEAD "admins: \"ana\\0bis\""), "has a NUL");
    check_policy(g_string_new("%TAG !a! b\n---\n" HEAD), "remove this %TAG");
    check_policy(g_string_new("%YAML 1.1\n---\n" HEAD "...\n---\n"), NULL);
    check_policy(g_string_new(HEAD "---\nadmins: [ana]"), "second YAML document");
    check_policy(g_string_new("{version: 1}\n]"), "did not find expected");
}

static void check_set(char *given, const char *expected)
{
    g_autofree char *set = given;
    assert_string_equal(set ? set : "", expected);
}

static void a_set_has_one_text(void **state)
{
    static const char *const texts[][2] = {
        {"5,1-3,2-4", "1-5"},
        {"1-10:3", "1,4,7,10"},
        {"1-99:2,0-99:2", "0-99"},
        {"0-999999:2,5", "0,2,4-6,8-999998:2"},
        {"0-50:5,55,60-1000000:5,20-900:10", "0-1000000:5"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        char *set = NULL;
        assert_true(idset_normalize(texts[i][0], &(int64_t){MAX_CUTS}, &set));
        check_set(set, texts[i][1]);
    }
    check_set(idset_intersect("1-1000000:6", "3-1000000:10"), "13-999973:30");
    check_set(idset_intersect("0-1000000:2", "1-999999:2"), "");
    check_set(idset_subtract("0-1000000", "1-999999"), "0,1000000");
    check_set(idset_subtract("0-1000", "1-999:2"), "0-1000:2");
}

static void normalizing_keeps_the_numbers_of_any_ranges(void **state)
{
    enum { SIZE = 300 };
    g_autoptr(GRand) rng = g_rand_new_with_seed(1);
    for (int round = 0; round < 300; round++) {
        bool is_in[SIZE] = {0};
        g_autoptr(GString) text = g_string_new(NULL);
        for (int ranges = g_rand_int_range(rng, 1, 6); ranges > 0; ranges--) {
            int first = g_rand_int_range(rng, 0, SIZE);
            int last = g_rand_int_range(rng, first, SIZE);
            int step = g_rand_int_range(rng, 1, 12);
            g_string_append_printf(text, "%d-%d:%d,", first, last, step);
            for (int number = first; number <= last; number += step)
                is_in[number] = true;
        }
        g_autofree char *set = NULL;
        assert_true(idset_normalize(text->str, &(int64_t){MAX_CUTS}, &set));
        for (int number = 0; number < SIZE; number++)
            assert_int_equal(idset_contains(set, number), is_in[number]);
    }
}

static void only_ranges_that_cross_use_up_cuts(void **state)
{
    char *set = NULL;
    assert_false(idset_normalize("0-999:2,0-999:3", &(int64_t){100}, &set));
    assert_true(idset_normalize("1000-1000000,0-999:3", &(int64_t){0}, &set));
    check_set(set, "0-999:3,1000-1000000");

    /* Task by task, these would be ten thousand million. */
    g_autoptr(GString) list = repeat("", " 1#_[0-1000000]", 10000, "");
    g_auto(GStrv) ids = g_strsplit(list->str + 1, " ", -1);
    g_autoptr(GArray) refs = job_refs_merge(ids);
    assert_int_equal(refs->len, 10000);
    assert_string_equal(g_array_index(refs, JobRef, 9999).tasks, "0-1000000");
}

static void an_array_has_a_step_only_if_it_is_even(void **state)
{
    static const struct {
        const char *text;
        int64_t step;
    } arrays[] = {{"7", 1}, {"1,4,7", 3}, {"1,3,7", 1}, {"0,2,5", 1}, {"0-1000000:4%2", 4}};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++) {
        ArrayPart array = {0};
        assert_true(array_parse(arrays[i].text, &array, NULL));
        assert_int_equal(array.step, arrays[i].step);
        g_free(array.tasks);
    }
}

static void a_log_counts_the_tasks_of_large_arrays(void **state)
{
    g_autoptr(GString) text =
        repeat("JobID|Submit|State\n", "1#_[1-1000000]|5|PENDING\n", 3000, "");
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    g_autoptr(Log) log = log_read(&(LogSource){fuzz_file(text), zone}, NULL);
    assert_int_equal(log_job_count(log), INT64_C(3000000000));
}

static void a_time_up_to_1970_is_not_taken_for_none(void **state)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    for (const char *const *text = ARGV("1970-01-01", "0001-01-01"); *text; text++) {
        Instant instant = 0;
        assert_true(calendar_parse(*text, NOW, zone, TENSE_FUTURE, &instant, NULL));
        assert_int_equal(instant, SECOND);
    }
}

static void of_another_schedulers_names_the_first_counts(void **state)
{
    g_autoptr(GString) text = g_string_new("#!/bin/sh\n#PBS -N a\n#PBS -N b\n#SBATCH -H\n");
    g_auto(Script) script = {0};
    assert_true(script_read(&script, fuzz_file(text), NULL));
    assert_int_equal(script.words->len, 3);
    assert_string_equal(script.words->pdata[1], "--job-name=a");
}

static void of_a_variables_values_the_last_is_exported(void **state)
{
    g_autoptr(GString) choice = repeat("PATH=a,", "v#=1,", 5000, "PATH=b");
    g_auto(GStrv) environment = export_environment(choice->str);
    assert_string_equal(g_environ_getenv(environment, "PATH"), "b");
    assert_string_equal(g_environ_getenv(environment, "v4999"), "1");
}

static void slurms_values_stay_in_range(void **state)
{
    assert_int_equal(slurm_tres("cpu=4,mem=1.5G", "mem"), 3 << 29);
    assert_int_equal(slurm_tres("cpu=1e308", "cpu"), INT64_C(1) << 56);
    assert_int_equal(slurm_tres("mem=999999P", "mem"), INT64_C(1) << 56);
    assert_int_equal(slurm_tres("mem=nan", "mem"), 0);
    assert_int_equal(slurm_tres("mem=-1G", "mem"), 0);
    assert_int_equal(slurm_count("99999999999999999999"), UINT32_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_policy_is_refused_just_past_each_limit),
        cmocka_unit_test(accounts_nest_32_deep),
        cmocka_unit_test(aliases_cannot_multiply_a_policy_without_end),
        cmocka_unit_test(what_a_policy_would_misread_is_refused),
        cmocka_unit_test(a_set_has_one_text),
        cmocka_unit_test(normalizing_keeps_the_numbers_of_any_ranges),
        cmocka_unit_test(only_ranges_that_cross_use_up_cuts),
        cmocka_unit_test(an_array_has_a_step_only_if_it_is_even),
        cmocka_unit_test(a_log_counts_the_tasks_of_large_arrays),
        cmocka_unit_test(a_time_up_to_1970_is_not_taken_for_none),
        cmocka_unit_test(of_another_schedulers_names_the_first_counts),
        cmocka_unit_test(of_a_variables_values_the_last_is_exported),
        cmocka_unit_test(slurms_values_stay_in_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
