/* web_supervisor.h - keeping the dashboard's process running while the policy asks for it. */
#pragma once

#include "daemon/daemon.h"
#include "protocol/channel.h"

/* Takes ownership of `launcher`, the launcher's socket for helpers. */
WebSupervisor *web_supervisor_create(Daemon *daemon, int launcher, const char *socket_path);
void web_supervisor_destroy(WebSupervisor *web);

/* Restarts the process if a new policy has changed its settings. With TLS it always restarts it,
 * since the certificate may have been renewed. */
void web_supervisor_reload(WebSupervisor *web);

/* Returns the dashboard's address, or NULL if it is off, has failed or is still starting. */
const char *web_supervisor_url(const WebSupervisor *web, GError **error);
bool web_supervisor_is_starting(const WebSupervisor *web);

/* Has the launcher start a helper of that kind, and returns the channel to it; or NULL. */
Channel *web_supervisor_start_helper(const WebSupervisor *web, MessageKind kind,
                                     ChannelHandler *handler, void *context);
