/* letter.h - an alert as a mail message, and as a webhook's body. */
#pragma once

#include "model/alert.h"
#include "policy/policy.h"

char *letter_sender(const Policy *policy);

/* With its headers. Sent again, it has the same Message-ID. */
char *letter_for_mail(const Policy *policy, const Alert *alert, const char *address);

char *letter_for_webhook(const Policy *policy, const Alert *alert);
