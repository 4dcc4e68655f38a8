/* server.h - HTTP, through libmicrohttpd, within limits on size, number and time. */
#pragma once

#include "web/http.h"

/* Starts serving on other threads, and takes ownership of `listener`. `is_shared` says that many
 * people have one address. `certificate` and `key` are PEM texts that must outlive it, or NULL. */
struct MHD_Daemon *server_start(const Service *service, int listener, bool is_shared,
                                const GString *certificate, const GString *key);
