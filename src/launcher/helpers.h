/* helpers.h - the two programs that the launcher starts beside jobs; see protocol/web.h. */
#pragma once

#include <sys/types.h>

/* Serves one packet from `requests`. Returns the helper's pid; 0 if none was started; and -1 once
 * the daemon has gone. */
pid_t helpers_serve(int requests, const char *web_user);
