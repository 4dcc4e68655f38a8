#include "alerts/parcel.h"

#include "base/version.h"

#include <curl/curl.h>
#include <stdio.h>
#include <string.h>

enum { SECONDS_TO_CONNECT = 10, SECONDS_IN_ALL = 30 };

static size_t discard(char *bytes, size_t size, size_t count, void *context)
{
    return size * count;
}

static int check_recall(void *parcel, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    return ((Parcel *)parcel)->is_recalled;
}

static struct curl_slist *address_mail(CURL *curl, const Parcel *parcel, FILE *letter)
{
    struct curl_slist *recipients = curl_slist_append(NULL, parcel->address);
    g_autoptr(GUri) server = g_uri_parse(parcel->url, G_URI_FLAGS_NONE, NULL);
    if (g_uri_get_userinfo(server)) /* a password never travels in the clear */
        curl_easy_setopt(curl, CURLOPT_USE_SSL, (long)CURLUSESSL_ALL);
    curl_easy_setopt(curl, CURLOPT_MAIL_FROM, parcel->sender);
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT, recipients);
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READDATA, letter);
    return recipients;
}

static struct curl_slist *address_webhook(CURL *curl, const Parcel *parcel)
{
    struct curl_slist *headers =
        curl_slist_append(curl_slist_append(NULL, "Content-Type: application/json"), "Expect:");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "fatia/" FATIA_VERSION);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, parcel->letter);
    return headers;
}

/* Only a refusal of the recipient or of the text is about this letter alone. */
static ParcelFate judge_mail(CURLcode result, long status, const char *fault)
{
    if (result == CURLE_OK)
        return PARCEL_SENT;
    bool is_about_letter = g_str_has_prefix(fault, "RCPT") || result == CURLE_WEIRD_SERVER_REPLY;
    if (!is_about_letter || status < 400)
        return PARCEL_UNHEARD;
    return status >= 550 && status <= 554 ? PARCEL_REFUSED : PARCEL_DEFERRED;
}

static ParcelFate judge_webhook(CURLcode result, long status)
{
    if (status / 100 == 2)
        return PARCEL_SENT;
    return result == CURLE_OK && (status == 400 || status == 413 || status == 422 || status == 500)
               ? PARCEL_DEFERRED
               : PARCEL_UNHEARD;
}

void parcel_send(Parcel *parcel)
{
    char fault[CURL_ERROR_SIZE] = "";
    FILE *letter = fmemopen(parcel->letter, strlen(parcel->letter), "r");
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, parcel->url);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)SECONDS_TO_CONNECT);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)SECONDS_IN_ALL);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, fault);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_recall);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, parcel);
    struct curl_slist *list =
        parcel->address ? address_mail(curl, parcel, letter) : address_webhook(curl, parcel);

    CURLcode result = curl_easy_perform(curl);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    parcel->fate =
        parcel->address ? judge_mail(result, status, fault) : judge_webhook(result, status);
    if (parcel->fate != PARCEL_SENT)
        parcel->fault = *fault || (result && status < 400)
                            ? g_strdup(*fault ? fault : curl_easy_strerror(result))
                            : g_strdup_printf("the server answered %ld", status);
    curl_easy_cleanup(curl);
    curl_slist_free_all(list);
    fclose(letter);
}

void parcel_destroy(Parcel *parcel)
{
    g_free(parcel->url);
    g_free(parcel->letter);
    g_free(parcel->sender);
    g_free(parcel->address);
    g_free(parcel->fault);
    g_free(parcel);
}
