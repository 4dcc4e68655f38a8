/* assets.h - the dashboard's files, which scripts/embed.py puts into the program. */
#pragma once

#include "web/http.h"

typedef struct {
    const char *name, *type, *tag;
    const char *bytes;
    size_t length;
} Asset;

/* It ends with one that has no name. */
extern const Asset assets[];

/* A file under /assets/; and for any other path the one page, which draws what its address names.
 */
Responder assets_serve;
HttpResult assets_serve_page(const HttpRequest *http, unsigned status);
