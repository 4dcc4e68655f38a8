#include "alerts/alert.h"

#include "base/text.h"
#include "model/array.h"
#include "model/mail.h"
#include "text/alert_text.h"

#include <inttypes.h>
#include <string.h>

/* Each digest of a series within a day stays open twice as long as the last. */
#define FIRST_DIGEST_WAIT (10 * MINUTE)

enum { MAX_DOUBLINGS = 7, LISTED_IN_DIGEST = 20, MAX_EXCERPT_LENGTH = 60 };

void alert_context_clear(AlertContext *alerts)
{
    g_ptr_array_unref(alerts->strings);
}

static void add_once(char ***texts, const char *text)
{
    if (text && !strv_contains(*texts, text))
        strv_add(texts, text);
}

static char **list_recipients(const AlertContext *alerts, const AlertSpec *spec)
{
    char **names = NULL;
    add_once(&names, spec->job ? spec->job->user : NULL);
    add_once(&names, spec->user);
    for (guint i = 0; spec->people && i < spec->people->len; i++)
        add_once(&names, spec->people->pdata[i]);
    if (spec->to_admins) {
        FOR_EACH(const char, admin, alerts->policy->admins)
            add_once(&names, admin);
        add_once(&names, alerts->default_admin);
    }
    return names;
}

/* Adds the address for a name. As in Slurm, a bare name is that of someone on this machine. */
static void add_address(const AlertContext *alerts, char ***addresses, const char *name)
{
    const User *user = name_table_find(&alerts->policy->users, name);
    const char *domain = alerts->policy->alerts.mail.domain;
    g_autofree char *address = mail_address_of(user && user->email ? user->email : name,
                                               domain ? domain : g_get_host_name());
    if (mail_is_address(address))
        add_once(addresses, address);
}

static char **list_addresses(const AlertContext *alerts, const AlertSpec *spec,
                             char *const *recipients)
{
    const Policy *policy = alerts->policy;
    if (spec->is_unmailed || !policy->alerts.mail.url)
        return NULL;
    g_auto(GStrv) asked = mail_addresses_in(spec->job ? spec->job->spec.mail_user : NULL);
    char **addresses = NULL;
    for (char **name = asked; name && *name; name++)
        add_address(alerts, &addresses, *name);
    for (char *const *name = recipients; name && *name; name++) {
        bool is_owner = g_strcmp0(*name, spec->job ? spec->job->user : spec->user) == 0;
        bool is_stood_in_for = !is_owner && g_str_equal(*name, ROOT) && policy->admins->len > 0 &&
                               !names_contain(policy->admins, ROOT);
        if (!(is_owner && asked) && !is_stood_in_for)
            add_address(alerts, &addresses, *name);
    }
    return addresses;
}

static char *name_series(const Alert *alert, char **addresses)
{
    g_autofree char *people = g_strjoinv(",", alert->recipients);
    g_autofree char *mailed = addresses ? g_strjoinv(",", addresses) : g_strdup("");
    return g_strdup_printf("%s %" PRId64 " %s %s", alert->kind, alert->array, people, mailed);
}

static bool join_digest(const AlertContext *alerts, const char *series, json_t *item)
{
    g_autoptr(Alert) digest = store_open_digest(alerts->store, series, alerts->now);
    if (!digest)
        return false;
    if (digest->count++ <= LISTED_IN_DIGEST)
        alert_add_item(digest, item);
    store_update_alert(alerts->store, digest);
    return true;
}

/* Returns when a new digest closes, or 0 if the alert can be sent singly. */
static Instant closing_time(const AlertContext *alerts, const char *series, int singles)
{
    Instant now = alerts->now;
    if (store_count_alerts(alerts->store, series, now - HOUR, false) < singles)
        return 0;
    int64_t earlier = store_count_alerts(alerts->store, series, now - DAY, true);
    return now + (FIRST_DIGEST_WAIT << MIN(earlier, MAX_DOUBLINGS));
}

static void post(const AlertContext *alerts, Alert *alert, char **addresses)
{
    store_add_alert(alerts->store, alert);
    Instant due = MAX(alert->closes_at, alerts->now);
    for (char **address = addresses; address && *address; address++)
        store_set_delivery(alerts->store, &(Delivery){.alert = alert->id,
                                                      .channel = ALERT_CHANNEL_MAIL,
                                                      .address = *address,
                                                      .due = due});
    if (alerts->policy->alerts.webhook.url)
        store_set_delivery(
            alerts->store,
            &(Delivery){.alert = alert->id, .channel = ALERT_CHANNEL_WEBHOOK, .due = due});
}

static void add_values(json_t *item, const AlertValue *values, size_t count)
{
    for (const AlertValue *value = values; value < values + count && value->name; value++) {
        g_autofree char *text = value->text ? text_printable(value->text) : NULL;
        if (text || isfinite(value->number))
            json_object_set_new(item, value->name,
                                text ? json_of_text(text) : json_real(value->number));
    }
}

static json_t *make_item(const AlertContext *alerts, const AlertSpec *spec, const char *label)
{
    json_t *item = json_pack("{ss}", "wording", spec->wording);
    add_values(item, spec->values, MAX_ALERT_VALUES);
    if (spec->job) {
        const AlertValue values[] = {WITH_TEXT("job", alert_excerpt(alerts, label)),
                                     WITH_TEXT("job_id", label),
                                     WITH_TEXT("name", alert_excerpt(alerts, spec->job->spec.name)),
                                     WITH_NONZERO("array", spec->job->array.id)};
        add_values(item, values, G_N_ELEMENTS(values));
    }
    return item;
}

void alert_raise(const AlertContext *alerts, const AlertSpec *spec)
{
    if (spec->cause && store_alerted_at(alerts->store, spec->cause))
        return;
    if (spec->cause)
        store_set_alerted(alerts->store, spec->cause, alerts->now);

    const char *kind = spec->kind ? spec->kind : spec->wording;
    g_autoptr(Alert) alert = g_new(Alert, 1);
    *alert = (Alert){
        .time = alerts->now,
        .kind = g_strndup(kind, strcspn(kind, ".")),
        .recipients = list_recipients(alerts, spec),
        .job = spec->job ? job_label(spec->job) : NULL,
        .count = 1,
    };
    g_autoptr(json_t) item = make_item(alerts, spec, alert->job);
    g_auto(GStrv) addresses = list_addresses(alerts, spec, alert->recipients);
    if (alert_wording_find(spec->wording)->digest) {
        alert->array = spec->job ? spec->job->array.id : 0;
        alert->series = name_series(alert, addresses);
        if (join_digest(alerts, alert->series, item))
            return;
        alert->closes_at = closing_time(alerts, alert->series, spec->singles);
    }
    alert_add_item(alert, item);
    post(alerts, alert, addresses);
}

const char *alert_excerpt(const AlertContext *alerts, const char *text)
{
    if (!text)
        return NULL;
    g_autofree char *printable = text_printable(text);
    if (g_utf8_strlen(printable, -1) <= MAX_EXCERPT_LENGTH)
        return alert_printf(alerts, "%s", printable);
    *g_utf8_offset_to_pointer(printable, MAX_EXCERPT_LENGTH) = '\0';
    return alert_printf(alerts, "%s...", printable);
}

const char *alert_date(const AlertContext *alerts, Date date)
{
    return date ? pool_keep(alerts->strings, date_format(date)) : NULL;
}
