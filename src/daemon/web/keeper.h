/* keeper.h - keeping the dashboard's process running, for as long as the policy asks for one. */
#pragma once

#include "daemon/daemon.h"
#include "protocol/channel.h"

/* Takes over `launcher`, its socket for helpers. */
Keeper *keeper_create(Daemon *daemon, uv_loop_t *loop, int launcher, const char *socket_path);
void keeper_destroy(Keeper *keeper);

/* After a new policy: starts the process afresh if its settings have changed, or if it has TLS,
 * whose certificate may have been renewed. */
void keeper_reconsider(Keeper *keeper);

/* Where browsers find it; NULL if they do not. Until it has answered, that is not known yet. */
const char *keeper_url(const Keeper *keeper, GError **error);
bool keeper_is_starting(const Keeper *keeper);

/* Has the launcher start a helper of that kind, and returns the channel to it; or NULL. */
Channel *keeper_summon(const Keeper *keeper, MessageKind kind, ChannelHandler *handler,
                       void *context);
