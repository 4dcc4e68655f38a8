#include "slurmctl/billing.h"

#include "slurmctl/parse.h"

#include <math.h>
#include <string.h>

/* The weight of one unit, where that of memory is a GiB. A suffix names the unit that the value is
 * for, and without one it is for a MiB of memory. */
static double rate_of(const char *name, const char *text)
{
    static const char suffixes[] = "KMGTP";
    char *suffix = NULL;
    double value = slurm_number(text, &suffix);
    const char *found = *suffix ? strchr(suffixes, g_ascii_toupper(*suffix)) : NULL;
    int power = found ? (int)(found - suffixes) + 1 : 0;
    if (g_str_equal(name, "mem"))
        return value * pow(1024, found ? 3 - power : 1);
    return value / pow(1024, power);
}

/* Whether the TRES is among those of which only the most expensive is billed. */
static bool competes(const char *name, const char *flags)
{
    if (!strstr(flags, "MAX_TRES"))
        return false;
    if (g_str_has_prefix(name, "gres/"))
        return !strstr(flags, "MAX_TRES_GRES");
    return g_str_equal(name, "cpu") || g_str_equal(name, "mem") || g_str_equal(name, "node");
}

static double amount_of(const json_t *tres, const char *name)
{
    FOR_EACH_MEMBER(key, amount, tres)
        if (g_ascii_strcasecmp(key, name) == 0)
            return json_number_value(amount) / (g_str_equal(name, "mem") ? 1024 : 1);
    return 0;
}

double slurm_bill(const json_t *tres, const char *weights, const char *flags, json_t *rates)
{
    double sum = 0;
    double largest = 0;
    json_t *most_expensive = NULL;
    g_auto(GStrv) entries = g_strsplit(slurm_text(weights) ? weights : "CPU=1", ",", -1);
    for (char **entry = entries; *entry; entry++) {
        const char *sign = strchr(*entry, '=');
        if (!sign)
            continue;
        g_autofree char *name = g_ascii_strdown(*entry, sign - *entry);
        double amount = amount_of(tres, name);
        if (amount <= 0)
            continue;
        double rate = rate_of(name, sign + 1);
        bool is_added = !competes(name, flags);
        json_t *row = JSON_OF({"tres", json_of_text(name)}, {"amount", json_real(amount)},
                              {"rate", json_real(rate)}, {"counted", json_boolean(is_added)});
        json_array_append_new(rates, row);
        if (is_added) {
            sum += amount * rate;
        } else if (!most_expensive || amount * rate > largest) {
            largest = amount * rate;
            most_expensive = row;
        }
    }
    json_object_set_new(most_expensive, "counted", json_true());
    return floor(sum + largest);
}
