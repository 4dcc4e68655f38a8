/* assets.h - the dashboard's files, which scripts/embed.py puts into the program. */
#pragma once

#include "web/http.h"

typedef struct {
    const char *name, *type, *tag;
    const char *bytes;
    size_t length;
} Asset;

/* The table ends with an asset that has no name. */
extern const Asset assets[];

/* Serves a file under /assets/. Any other path gets the one page, which draws what it names. */
Responder assets_serve;
HttpResult assets_serve_page(const HttpRequest *http, unsigned status);
