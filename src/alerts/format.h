/* format.h - an alert as a mail message, and as a webhook's body. */
#pragma once

#include "model/alert.h"
#include "policy/policy.h"

char *alert_mail_sender(const Policy *policy);

/* Returns the email with its headers. If it is sent again, it has the same Message-ID. */
char *alert_format_mail(const Policy *policy, const Alert *alert, const char *address);

char *alert_format_webhook(const Policy *policy, const Alert *alert);
