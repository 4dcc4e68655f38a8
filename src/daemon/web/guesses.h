/* guesses.h - slowing whoever guesses passwords, by the name that they try and by their address. */
#pragma once

#include "base/duration.h"

typedef struct Guesses Guesses;

Guesses *guesses_create(void);
void guesses_destroy(Guesses *guesses);

/* Until the next try is allowed; 0 if it is. */
Duration guesses_wait(Guesses *guesses, const char *name, const char *address);

void guesses_add(Guesses *guesses, const char *name, const char *address);

/* The last was right. That clears the name, but takes only that try from the address. */
void guesses_forgive(Guesses *guesses, const char *name, const char *address);
