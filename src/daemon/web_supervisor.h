/* web_supervisor.h - keeping the dashboard's process running, for as long as the policy asks for
 * one. */
#pragma once

#include "daemon/daemon.h"
#include "protocol/channel.h"

/* Takes over `launcher`, its socket for helpers. */
WebSupervisor *web_supervisor_create(Daemon *daemon, uv_loop_t *loop, int launcher,
                                     const char *socket_path);
void web_supervisor_destroy(WebSupervisor *web);

/* After a new policy: starts the process afresh if its settings have changed, or if it has TLS,
 * whose certificate may have been renewed. */
void web_supervisor_reload(WebSupervisor *web);

/* Where browsers find it; NULL if they do not. Until it has answered, that is not known yet. */
const char *web_supervisor_url(const WebSupervisor *web, GError **error);
bool web_supervisor_is_starting(const WebSupervisor *web);

/* Has the launcher start a helper of that kind, and returns the channel to it; or NULL. */
Channel *web_supervisor_start_helper(const WebSupervisor *web, MessageKind kind,
                                     ChannelHandler *handler, void *context);
