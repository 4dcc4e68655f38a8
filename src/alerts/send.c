#include "alerts/send.h"

#include "base/text.h"
#include "base/url.h"
#include "base/version.h"

#include <curl/curl.h>
#include <stdio.h>
#include <string.h>

enum { CONNECT_TIMEOUT_SECONDS = 10, TOTAL_TIMEOUT_SECONDS = 30, MAX_REPLY_LENGTH = 300 };

typedef enum { STAGE_SESSION, STAGE_SENDER, STAGE_RECIPIENT, STAGE_TEXT, STAGE_QUIT } Stage;

/* What an SMTP server has refused. curl's result does not tell: it differs between versions. */
typedef struct {
    Stage stage;   /* it stays at the one that was refused */
    char *refusal; /* the first line of the reply; NULL if there was none */
} Dialogue;

static size_t discard(char *bytes, size_t size, size_t count, void *context)
{
    return size * count;
}

static int should_stop(void *is_cancelled, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    return *(const atomic_bool *)is_cancelled;
}

/* Replies from before the sender is named are not kept, since they may repeat the login. */
static int follow_dialogue(CURL *curl, curl_infotype type, char *data, size_t size, void *context)
{
    static const char *const commands[] = {[STAGE_SENDER] = "MAIL FROM:",
                                           [STAGE_RECIPIENT] = "RCPT TO:",
                                           [STAGE_TEXT] = "DATA\r",
                                           [STAGE_QUIT] = "QUIT\r"};
    Dialogue *dialogue = context;
    if (dialogue->refusal || (type != CURLINFO_HEADER_OUT && type != CURLINFO_HEADER_IN))
        return 0;
    g_autofree char *line = g_strndup(data, MIN(size, MAX_REPLY_LENGTH));
    for (Stage stage = STAGE_SENDER; type == CURLINFO_HEADER_OUT && stage <= STAGE_QUIT; stage++)
        if (g_str_has_prefix(line, commands[stage]))
            dialogue->stage = stage;
    if (type == CURLINFO_HEADER_IN && (*line == '4' || *line == '5') &&
        dialogue->stage != STAGE_SESSION && dialogue->stage != STAGE_QUIT)
        dialogue->refusal = text_printable(g_strchomp(line));
    return 0;
}

static bool has_login(const SendAttempt *attempt)
{
    return strchr(attempt->url, '@') != NULL;
}

/* As between mail servers, TLS is then used if it is offered, whatever the certificate: most relays
 * have one of their own making, and the alternative is plain text. */
static bool is_tls_optional(const SendAttempt *attempt)
{
    return !has_login(attempt) && g_ascii_strncasecmp(attempt->url, "smtp:", strlen("smtp:")) == 0;
}

static struct curl_slist *address_mail(CURL *curl, const SendAttempt *attempt, FILE *body,
                                       Dialogue *dialogue)
{
    struct curl_slist *recipients = curl_slist_append(NULL, attempt->address);
    bool is_optional = is_tls_optional(attempt); /* a password never travels in the clear */
    curl_easy_setopt(curl, CURLOPT_USE_SSL, (long)(is_optional ? CURLUSESSL_TRY : CURLUSESSL_ALL));
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, is_optional ? 0L : 1L);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, is_optional ? 0L : 2L);
    curl_easy_setopt(curl, CURLOPT_DEBUGFUNCTION, follow_dialogue);
    curl_easy_setopt(curl, CURLOPT_DEBUGDATA, dialogue);
    curl_easy_setopt(curl, CURLOPT_VERBOSE, 1L);
    curl_easy_setopt(curl, CURLOPT_MAIL_FROM, attempt->sender);
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT, recipients);
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READDATA, body);
    return recipients;
}

static struct curl_slist *address_webhook(CURL *curl, const SendAttempt *attempt)
{
    struct curl_slist *headers =
        curl_slist_append(curl_slist_append(NULL, "Content-Type: application/json"), "Expect:");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "fatia/" FATIA_VERSION);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, attempt->body);
    return headers;
}

/* Servers also answer the recipient with what they have against this machine or the sender. That
 * can be fixed, so the mail is kept. RFC 3463 gives the codes of a bad address or mailbox. */
static bool is_about_mailbox(const char *refusal)
{
    const char *pattern = "^55[0-3](?!.*\\b(relay(ing)?|sender|authenticat\\w*|client|helo)\\b)";
    if (g_regex_match_simple("^5\\d\\d[ -]5\\.[1-7]\\.\\d", refusal, G_REGEX_RAW, 0))
        pattern = "^5\\d\\d[ -]5\\.(1\\.([0-6]|10)|2\\.\\d)\\b(?!.*\\bsender (address|verif))";
    return g_regex_match_simple(pattern, refusal, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

/* Only a refusal of the recipient or of the text may be about this mail alone. */
static SendResult classify_mail(CURLcode result, const Dialogue *dialogue)
{
    const char *refusal = dialogue->refusal;
    if (result == CURLE_OK)
        return SEND_OK;
    if (!refusal || dialogue->stage == STAGE_SENDER || g_str_has_prefix(refusal, "421"))
        return SEND_UNREACHABLE;
    bool is_final = dialogue->stage == STAGE_TEXT ? *refusal == '5' : is_about_mailbox(refusal);
    return is_final ? SEND_REFUSED : SEND_DEFERRED;
}

static SendResult classify_webhook(CURLcode result, long status)
{
    enum { TIMEOUT = 408, TOO_EARLY = 425, TOO_MANY_REQUESTS = 429, SERVER_ERROR = 500 };
    if (status / 100 == 2)
        return SEND_OK;
    if (result != CURLE_OK || status == TIMEOUT || status == TOO_EARLY ||
        status == TOO_MANY_REQUESTS || status > SERVER_ERROR)
        return SEND_UNREACHABLE;
    return status == SERVER_ERROR ? SEND_DEFERRED : SEND_REFUSED;
}

void send_attempt_run(SendAttempt *attempt, const atomic_bool *is_cancelled)
{
    char fault[CURL_ERROR_SIZE] = "";
    FILE *body = fmemopen(attempt->body, strlen(attempt->body), "r");
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, attempt->url);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)TOTAL_TIMEOUT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, fault);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, should_stop);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, is_cancelled);
    Dialogue dialogue = {0};
    struct curl_slist *list = attempt->address ? address_mail(curl, attempt, body, &dialogue)
                                               : address_webhook(curl, attempt);

    CURLcode result = curl_easy_perform(curl);
    if (result == CURLE_SSL_CONNECT_ERROR && attempt->address && is_tls_optional(attempt)) {
        curl_easy_setopt(curl, CURLOPT_USE_SSL, (long)CURLUSESSL_NONE);
        result = curl_easy_perform(curl);
    }
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    attempt->result =
        attempt->address ? classify_mail(result, &dialogue) : classify_webhook(result, status);
    /* A webhook's reply is not shown, since it may repeat the secret path. */
    if (attempt->result == SEND_OK)
        attempt->fault = NULL;
    else if (dialogue.refusal)
        attempt->fault = g_strdup_printf("the server answered '%s'", dialogue.refusal);
    else if (result == CURLE_OK)
        attempt->fault = g_strdup_printf("the server answered %ld", status);
    else
        attempt->fault = url_hide_secrets(*fault ? fault : curl_easy_strerror(result));
    curl_easy_cleanup(curl);
    curl_slist_free_all(list);
    g_free(dialogue.refusal);
    fclose(body);
}

void send_attempt_destroy(SendAttempt *attempt)
{
    g_free(attempt->url);
    g_free(attempt->body);
    g_free(attempt->sender);
    g_free(attempt->address);
    g_free(attempt->fault);
    g_free(attempt);
}
