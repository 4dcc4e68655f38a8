/* environment.h - lists of NAME=VALUE. Each function takes over the list that it changes. */
#pragma once

#include <glib.h>
#include <pwd.h>
#include <stdint.h>

char **environment_set(char **environment, const char *name, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Sets each variable of `over`, where a bare NAME unsets one. */
char **environment_overlay(char **environment, char *const *over);

/* PATH, and HOME, USER, LOGNAME and SHELL unless `user` is NULL. */
char **environment_of_user(const struct passwd *user);

/* 0 if the variable is unset, or no number. */
int64_t environment_number(char **environment, const char *name);
