/* daemon_client.h - the web process as a client of the daemon. */
#pragma once

#include "protocol/message.h"
#include "protocol/requests.h"
#include "web/http.h"

/* The user for whom a request is made. Without a token, it is the web process itself. */
typedef struct {
    const Service *service;
    const char *token;
    bool is_for_metrics;
} DaemonClient;

/* These take ownership of `request`, and return the reply. */
Message *ask(const DaemonClient *client, Message *request, GError **error);
json_t *ask_json(const DaemonClient *client, Message *request, GError **error);

/* Runs a command. `argument` is its only argument, or NULL. */
json_t *ask_command(const DaemonClient *client, const char *command, const char *argument,
                    GError **error);
