/* daemon_client.h - the web process as a client of the daemon. */
#pragma once

#include "protocol/message.h"
#include "protocol/requests.h"
#include "web/http.h"

/* Whom a request is made for. Without a token, it is the web process's own. */
typedef struct {
    const Service *service;
    const char *token;
    bool is_for_metrics;
} DaemonClient;

/* Each takes over the request. */
Message *ask(const DaemonClient *client, Message *request, GError **error);
json_t *ask_json(const DaemonClient *client, Message *request, GError **error);

/* For a command with one word or, for NULL, none. */
json_t *ask_command(const DaemonClient *client, const char *command, const char *word,
                    GError **error);
