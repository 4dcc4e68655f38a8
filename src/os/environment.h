/* environment.h - lists of NAME=VALUE. A function takes ownership of a list that it changes. */
#pragma once

#include <glib.h>
#include <pwd.h>
#include <stdint.h>

char **environment_set(char **environment, const char *name, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Sets each variable of `over`. A NAME without "=" unsets that variable. */
char **environment_overlay(char **environment, char *const *over);

/* Returns a new list with PATH, and with HOME, USER, LOGNAME and SHELL unless `user` is NULL. */
char **environment_of_user(const struct passwd *user);

/* Returns a variable's value, or 0 if it is unset or is not a number. */
int64_t environment_number(char **environment, const char *name);
