/* resolve_settings.c - QoS and the site-wide settings. */
#include "base/foreach.h"
#include "base/size.h"
#include "base/url.h"
#include "model/mail.h"
#include "policy/reader.h"

#include <string.h>

#define DEFAULT_QOS "normal"

const void *resolve_default(Reader *reader, const NameTable *table, size_t offset, const char *kind)
{
    char *const *chosen = NULL;
    FOR_EACH(char *const, item, table->all) {
        const bool *is_default = (const bool *)((const char *)item + offset);
        if (*is_default && chosen)
            reader_error(reader, is_default,
                         "'%s' is already the default %s; keep 'default: true' on one", *chosen,
                         kind);
        else if (*is_default)
            chosen = item;
    }
    char *const *first = table->all->pdata[0];
    if (!chosen && table->all->len > 1)
        reader_warn(reader, first, "no %s is the default, so '%s' is; add 'default: true' to one",
                    kind, *first);
    return chosen ? chosen : first;
}

static int64_t smallest_default_memory(const Policy *policy)
{
    int64_t min_memory = NO_CAP;
    FOR_EACH(const Partition, partition, policy->partitions.all)
        FOR_EACH(const Node, node, partition->nodes)
            min_memory = MIN(min_memory, partition_memory_per_cpu(partition, node));
    return min_memory;
}

static void check_qos(Reader *reader, const Policy *policy, const Qos *qos, int64_t min_memory)
{
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (qos->per_user[resource] == 0 && resource != RESOURCE_GPUS)
            reader_error(
                reader, &qos->per_user[resource],
                "no job fits a cap of 0 on %s in QoS %s; raise it, or remove it for no cap",
                resource_key(resource), qos->name);

    int64_t cap = qos->per_user[RESOURCE_MEMORY];
    g_autofree char *memory = size_format(min_memory);
    if (cap > 0 && cap < min_memory && min_memory < NO_CAP)
        reader_error(reader, &qos->per_user[RESOURCE_MEMORY],
                     "no job with the default memory (%s a CPU) fits this cap of QoS %s; raise it, "
                     "or lower default_memory_per_cpu",
                     memory, qos->name);
    if (qos == policy->default_qos && qos->needs_grant)
        reader_warn(reader, &qos->needs_grant,
                    "the default QoS needs a grant, so nobody can submit without one; make another "
                    "the default");
}

static void check_qos_choice(Reader *reader, const Policy *policy, const QosChoice *choice)
{
    FOR_EACH(const char, name, choice->names)
        reader_refer(reader, name, &policy->qos, "QoS", name);
    if (reader_refer(reader, &choice->default_name, &policy->qos, "QoS", choice->default_name) &&
        choice->names->len > 0 && !names_contain(choice->names, choice->default_name))
        reader_error(reader, &choice->default_name, "'%s' is not in the 'qos' beside it; add it",
                     choice->default_name);
}

static void check_url(Reader *reader, char **url, const char *scheme)
{
    if (!*url)
        return;
    *url = reader_own(reader, url_escape_login(*url), g_free);
    g_autoptr(GUri) uri = g_uri_parse(*url, G_URI_FLAGS_NONE, NULL);
    const char *given = uri && g_uri_get_host(uri) ? g_uri_get_scheme(uri) : "";
    g_autofree char *secure = g_strconcat(scheme, "s", NULL);
    if (!g_str_equal(given, scheme) && !g_str_equal(given, secure))
        reader_error(reader, url, "this is not a URL for %s; begin it with %s:// or %s://", scheme,
                     scheme, secure);
}

static void check_mail(Reader *reader, Policy *policy)
{
    char *const *from = &policy->alerts.mail.from;
    char *const *domain = &policy->alerts.mail.domain;
    g_autofree char *someone = g_strconcat("ana@", *domain, NULL);
    check_url(reader, &policy->alerts.mail.url, "smtp");
    if (*from && !(strchr(*from, '@') && mail_is_address(*from)))
        reader_error(reader, from, "'%s' is not an address; write it like fatia@example.org",
                     *from);
    if (*domain && !mail_is_address(someone))
        reader_error(reader, domain, "'%s' is not a domain; write it like example.org", *domain);
}

static void check_listen(Reader *reader, char *const *address)
{
    const char *colon = strrchr(*address, ':');
    guint64 port = 0;
    if (!colon || colon == *address ||
        (**address == '[' && (colon[-1] != ']' || colon < *address + 3)) ||
        !g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT16_MAX, &port, NULL))
        reader_error(reader, address,
                     "'%s' is not an address and a port; write it like \"127.0.0.1:8470\"",
                     *address);
    if (port > 0 && port < 1024)
        reader_error(reader, address,
                     "the dashboard does not run as root; use a port from 1024, or a proxy");
}

static void check_web(Reader *reader, Policy *policy)
{
    char *url = policy->web.url;
    if (url && g_str_has_suffix(url, "/"))
        url[strlen(url) - 1] = '\0';
    if (url && !g_regex_match_simple("^https?://[^/?#@\\s]+$", url, G_REGEX_RAW, 0))
        reader_error(reader, &policy->web.url,
                     "write the dashboard's address without a path, like https://gpu.example.org");
    char *const *files[] = {&policy->web.certificate, &policy->web.key};
    for (int i = 0; i < 2; i++)
        if (*files[i] && (!*files[!i] || !g_path_is_absolute(*files[i])))
            reader_error(reader, files[i],
                         "give both 'certificate' and 'key', as paths that begin with /");
    if (policy->web.is_behind_tls_proxy && !(url && g_str_has_prefix(url, "https")))
        reader_warn(reader, &policy->web.is_behind_tls_proxy,
                    "add the proxy's https address as 'url', for the links of 'fatia login'");
}

static void resolve_zone(Reader *reader, Policy *policy)
{
    const char *name = policy->timezone;
    policy->zone = name ? g_time_zone_new_identifier(name) : calendar_zone(NULL);
    if (!policy->zone)
        reader_error(
            reader, &policy->timezone,
            "unknown time zone '%s'; use a name from /usr/share/zoneinfo, like Europe/Rome", name);
}

void resolve_settings(Reader *reader, Policy *policy)
{
    if (policy->qos.all->len == 0)
        reader_add_default(reader, &policy->qos, DEFAULT_QOS, qos_keys, sizeof(Qos));
    policy->default_qos = resolve_default(reader, &policy->qos, offsetof(Qos, is_default), "QoS");
    int64_t min_memory = smallest_default_memory(policy);
    FOR_EACH(const Qos, qos, policy->qos.all)
        check_qos(reader, policy, qos, min_memory);
    FOR_EACH(const Account, account, policy->accounts.all)
        check_qos_choice(reader, policy, &account->qos);
    FOR_EACH(const User, user, policy->users.all)
        check_qos_choice(reader, policy, &user->qos);

    resolve_zone(reader, policy);
    if (!g_path_is_absolute(policy->tmp_dir))
        reader_error(reader, &policy->tmp_dir, "tmp_dir must begin with /, like /scratch");
    if (policy->priority.order == ORDER_MULTIFACTOR && policy->priority.promise_after < DAY)
        reader_warn(reader, &policy->priority.promise_after,
                    "with promise_after under a day, promised jobs often go before those of people "
                    "who have used less; use 1d or more");
    const Factors *weights = &policy->priority.weights;
    if (policy->engine == ENGINE_LOCAL && policy->priority.order == ORDER_MULTIFACTOR &&
        policy_weights(policy).age == 0 && weights->age > weights->fairshare / 20 &&
        reader_has(reader, &weights->age))
        reader_warn(reader, &weights->age,
                    "under group_first, age only breaks ties and this weight is not used; remove "
                    "it, or set 'fairshare.algorithm: depth_oblivious'");
    if (policy->yearly_shares.staff == 0 && policy->yearly_shares.past_usage == 0 &&
        policy->yearly_shares.funded_hardware == 0)
        reader_error(reader, &policy->yearly_shares.staff,
                     "every weight in yearly_shares is 0; raise one");
    Duration latest_end = policy->reservations.latest_end;
    if (latest_end != END_OF_NEXT_MONTH && latest_end < policy->reservations.min_length)
        reader_error(reader, &policy->reservations.latest_end,
                     "no reservation fits: latest_end is under min_length; raise it");

    check_mail(reader, policy);
    check_url(reader, &policy->alerts.webhook.url, "http");
    policy->web.enabled = reader_has(reader, &policy->web.enabled);
    check_listen(reader, &policy->web.listen);
    check_web(reader, policy);
}
