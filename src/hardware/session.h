/* session.h - this process's one connection to NVML, which its threads share.
 *
 * It stays open, since each start of NVML wakes every GPU. But NVML lists the GPUs only when it
 * starts, so finding one that has come back takes a new session. */
#pragma once

#include "hardware/nvml_calls.h"

/* This is not one of NVML's results. Another thread is opening or closing the session. */
enum { SESSION_BUSY = -1 };

/* Opens the session if need be. After NVML_SUCCESS, `*nvml` is valid until session_release. */
int session_acquire(const Nvml **nvml);
void session_release(void);

/* Closes the session, unless a thread hangs in a call. */
void session_close(void);

/* Appends the Xids that a GPU has had since the last call; the first call starts listening. The
 * caller holds the session, and only one thread at a time may ask about one GPU. */
void session_take_xids(const char *uuid, void *device, GArray *xids);

/* Returns what a result of NVML means, as a clause. */
const char *nvml_describe(int result);
