/* directory_workers.h - the helper processes that look up users, each one at a time.
 *
 * They are processes, not threads, for three reasons. Only root can read an expiry or a lock. A
 * lookup that hangs can be ended. And the modules for LDAP and older SSSD have one lock for a whole
 * process, so that one hung lookup would block those of all other threads.
 *
 * Usually one worker does everything. Another is started when all are slow to answer. */
#pragma once

#include "daemon/daemon.h"
#include "protocol/web.h"

typedef struct Workers Workers;

/* It is called once for each query, perhaps at once. `status` is borrowed, and is NULL if the
 * lookup hung or its worker died. */
typedef void AnswerHandler(void *context, const UserStatus *status);

Workers *workers_create(const Daemon *daemon, AnswerHandler *handler);

/* Ends the workers without calling the handler. */
void workers_destroy(Workers *workers);

/* Queues a query, which is urgent if a client waits for it. A new query wakes the loop often. */
void workers_ask(Workers *workers, const UserQuery *query, bool is_urgent, void *context);
