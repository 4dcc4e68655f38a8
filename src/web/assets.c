#include "web/assets.h"

#include <string.h>

#define PREFIX "/assets/"

static const Asset *find(const char *name)
{
    const Asset *asset = assets;
    while (asset->name && !g_str_equal(asset->name, name))
        asset++;
    return asset->name ? asset : NULL;
}

HttpResult assets_serve_page(const HttpRequest *http, unsigned status)
{
    const Asset *page = find("index.html");
    return http_respond(http, status, response_of_bytes(page->type, page->bytes, page->length));
}

static bool is_page(const char *path)
{
    return g_regex_match_simple(
        "^/(fairshare|account|reports|rules|jobs(/[^/]+)?|reservations(/[^/]+)?)?$", path,
        G_REGEX_RAW, 0);
}

HttpResult assets_serve(const HttpRequest *http)
{
    const char *path = http->path;
    const Asset *asset = g_str_has_prefix(path, PREFIX) ? find(path + strlen(PREFIX)) : NULL;
    if (!asset)
        return assets_serve_page(http, is_page(path) ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND);
    const char *known = http_header(http, "If-None-Match");
    Response *response = response_of_bytes(asset->type, asset->bytes, asset->length);
    MHD_add_response_header(response, "Cache-Control", "no-cache");
    MHD_add_response_header(response, "ETag", asset->tag);
    return http_respond(
        http, known && strstr(known, asset->tag) ? MHD_HTTP_NOT_MODIFIED : MHD_HTTP_OK, response);
}
