/* Durations, sizes, dates, sets and records. */
#include "base/calendar.h"
#include "base/idset.h"
#include "base/size.h"
#include "base/table.h"
#include "check.h"
#include "model/job.h"

enum { REFUSED = -1 };

typedef struct {
    const char *text;
    int64_t value;
} Spelling;

static void check(bool (*parse)(const char *, int64_t *, GError **), const Spelling *spellings)
{
    for (const Spelling *spelling = spellings; spelling->text; spelling++) {
        int64_t value = 0;
        g_autoptr(GError) error = NULL;
        if ((parse(spelling->text, &value, &error) ? value : REFUSED) != spelling->value)
            fail_msg("'%s' is misread", spelling->text);
    }
}

static void slurms_times(void **state)
{
    check(duration_parse_slurm, (const Spelling[]){{"4:00", 4 * MINUTE},
                                                   {"2-12", 60 * HOUR},
                                                   {"0:01", MINUTE},
                                                   {"0", UNLIMITED},
                                                   {"4h", REFUSED},
                                                   {"", REFUSED},
                                                   {"-5", REFUSED},
                                                   {"99999999999999999999", REFUSED},
                                                   {0}});
}

static void the_policys_durations(void **state)
{
    check(duration_parse, (const Spelling[]){{"90s", 90 * SECOND},
                                             {"1d12h", 36 * HOUR},
                                             {"1.5H", 90 * MINUTE},
                                             {"7 days", 7 * DAY},
                                             {"7", REFUSED},
                                             {"-1h", REFUSED},
                                             {"1e99d", REFUSED},
                                             {"nanh", REFUSED},
                                             {0}});
}

static void the_policys_sizes(void **state)
{
    check(size_parse, (const Spelling[]){{"16G", 16 * GIB},
                                         {"16 gb", 16 * GIB},
                                         {"1.5TiB", 1536 * GIB},
                                         {"1K", MIB},
                                         {"16", REFUSED},
                                         {"-1G", REFUSED},
                                         {"99999999999999T", REFUSED},
                                         {0}});
}

static void a_date_is_read_only_if_its_year_comes_first(void **state)
{
    Date date = 0;
    assert_true(date_parse("2031/6/30", &date, NULL));
    g_autofree char *text = date_format(date);
    assert_string_equal(text, "2031-06-30");
    assert_false(date_parse("01/02/2031", &date, NULL));
    assert_false(date_parse("2031-02-30", &date, NULL));
}

static void a_day_ends_in_the_sites_zone(void **state)
{
    g_autoptr(GTimeZone) zone = calendar_zone("America/Sao_Paulo");
    Instant late = 0;
    assert_true(calendar_parse("2031-06-30T23:59", 0, zone, TENSE_PAST, &late, NULL));
    assert_int_equal(late % DAY, 2 * HOUR + 59 * MINUTE);
    assert_int_equal(date_of(late + MINUTE, zone), date_of(late, zone) + 1);
}

static void a_record_is_read_whole_or_not_at_all(void **state)
{
    Payload sent = {"#!\xff", (char *[]){"", "a\nb", NULL}, NULL, "", 027, OPEN_APPEND};
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    record_write(bytes, payload_fields, &sent);
    for (size_t length = 0; length < bytes->len; length++) {
        g_auto(Payload) part = {0};
        assert_false(record_read(&(Cursor){bytes->data, length}, payload_fields, &part, NULL));
    }
    g_auto(Payload) got = {0};
    assert_true(record_read(&(Cursor){bytes->data, bytes->len}, payload_fields, &got, NULL));
    assert_string_equal(got.script, sent.script);
    assert_true(g_strv_equal((const char **)got.arguments, (const char **)sent.arguments));
    assert_null(got.environment);
    assert_int_equal(got.umask, 027);
}

enum { SET_SIZE = 64 };

static char *text_of_bits(uint64_t bits)
{
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(unsigned));
    for (unsigned number = 0; number < SET_SIZE; number++)
        if (bits >> number & 1)
            g_array_append_val(numbers, number);
    return idset_format(numbers);
}

static uint64_t bits_of_text(const char *text)
{
    uint64_t bits = 0;
    for (unsigned number = 0; number < SET_SIZE; number++)
        bits |= (uint64_t)idset_contains(text, number) << number;
    assert_int_equal(idset_count(text), __builtin_popcountll(bits));
    return bits;
}

/* Progressions, since those are what the text abbreviates. */
static uint64_t random_bits(GRand *rng)
{
    uint64_t bits = 0;
    for (int spans = g_rand_int_range(rng, 0, 3); spans > 0; spans--) {
        int step = 1 << g_rand_int_range(rng, 0, 7);
        for (int at = g_rand_int_range(rng, 0, 30), end = g_rand_int_range(rng, at, SET_SIZE);
             at <= end; at += step)
            bits |= UINT64_C(1) << at;
    }
    return bits;
}

static void sets_of_numbers_agree_with_bits(void **state)
{
    g_autoptr(GRand) rng = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        uint64_t a = random_bits(rng);
        uint64_t b = random_bits(rng);
        g_autofree char *first = text_of_bits(a);
        g_autofree char *second = text_of_bits(b);
        g_autofree char *both = idset_intersect(first, second);
        g_autofree char *rest = idset_subtract(first, second);
        assert_int_equal(bits_of_text(first), a);
        assert_int_equal(bits_of_text(both), a & b);
        assert_int_equal(bits_of_text(rest), a & ~b);
    }
}

static Date day(const char *text)
{
    Date date = 0;
    assert_true(date_parse(text, &date, NULL));
    return date;
}

static void a_day_lasts_as_long_as_its_zone_says(void **state)
{
    static const struct {
        const char *zone, *date;
        int hours;
    } days[] = {
        {"Europe/Rome", "2027-10-31", 25},    {"Europe/Rome", "2027-03-28", 23},
        {"Europe/Rome", "2038-10-31", 25},    {"Europe/Rome", "2100-03-28", 23},
        {"Europe/Rome", "2028-02-29", 24},    {"America/Santiago", "2027-09-05", 23},
        {"America/Havana", "2027-11-07", 25}, {"America/Havana", "2027-11-06", 24},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(days); i++) {
        g_autoptr(GTimeZone) zone = calendar_zone(days[i].zone);
        Date date = day(days[i].date);
        Instant start = date_start(date, zone);
        assert_int_equal(date_start(date + 1, zone) - start, days[i].hours * HOUR);
        assert_int_equal(date_of(start, zone), date);
        assert_int_equal(date_of(start - 1, zone), date - 1);
    }
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    assert_int_equal(date_start(day("9999-12-31") + 1, utc), NEVER);
}

static void the_next_month_ends_on_its_own_last_day(void **state)
{
    static const char *const pairs[][2] = {
        {"2027-09-15", "2027-10-31"}, {"2027-12-31", "2028-01-31"}, {"2027-11-01", "2027-12-31"},
        {"2027-01-31", "2027-02-28"}, {"2028-01-31", "2028-02-29"}, {"2100-01-01", "2100-02-28"},
        {"2040-02-29", "2040-03-31"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        assert_int_equal(date_month_after(day(pairs[i][0]), 2) - 1, day(pairs[i][1]));
}

static void check_table(const TableFormat *format, const char *name, const char *expected)
{
    g_autofree char *text = NULL;
    size_t length = 0;
    FILE *file = open_memstream(&text, &length);
    Table *table = table_create(format, file, (const char *[]){"NAME", ">N", NULL});
    table_put(table, name);
    table_put_number(table, -1.25, 3);
    table_finish(table);
    fclose(file);
    assert_string_equal(text, expected);
}

static void a_users_text_stays_text_in_every_format_of_table(void **state)
{
    check_table(&table_text, "a\033[2J", "NAME       N\na?[2J  -1.25\n");
    check_table(&table_csv, " =A(1,\"b\")\n", "NAME,N\n\"' =A(1,\"\"b\"\")?\",-1.25\n");
    check_table(&table_markdown, "a\nb", "| NAME | N     |\n|------|-------|\n| a?b  | -1.25 |\n");
    check_table(&table_html, "<b>",
                "<div><table>\n<tr><th>NAME</th>\n<th class=\"r\">N</th>\n</tr>\n"
                "<tr><td>&lt;b&gt;</td>\n<td class=\"r\">-1.25</td>\n</tr>\n</table></div>\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slurms_times),
        cmocka_unit_test(the_policys_durations),
        cmocka_unit_test(the_policys_sizes),
        cmocka_unit_test(a_date_is_read_only_if_its_year_comes_first),
        cmocka_unit_test(a_day_ends_in_the_sites_zone),
        cmocka_unit_test(a_day_lasts_as_long_as_its_zone_says),
        cmocka_unit_test(the_next_month_ends_on_its_own_last_day),
        cmocka_unit_test(sets_of_numbers_agree_with_bits),
        cmocka_unit_test(a_record_is_read_whole_or_not_at_all),
        cmocka_unit_test(a_users_text_stays_text_in_every_format_of_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
