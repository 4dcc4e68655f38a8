/* login_throttle.h - slowing whoever guesses passwords, by the name that they try and by their
 * address. */
#pragma once

#include "base/duration.h"

typedef struct LoginThrottle LoginThrottle;

LoginThrottle *login_throttle_create(void);
void login_throttle_destroy(LoginThrottle *throttle);

/* Until the next try is allowed; 0 if it is. */
Duration login_throttle_wait(LoginThrottle *throttle, const char *name, const char *address);

void login_throttle_add(LoginThrottle *throttle, const char *name, const char *address);

/* The last was right. That clears the name, but takes only that try from the address. */
void login_throttle_note_success(LoginThrottle *throttle, const char *name, const char *address);
