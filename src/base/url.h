/* url.h - URLs that hold secrets: a login, or the token in a webhook's path. */
#pragma once

/* Returns the URL with its login percent-encoded, so that a password may be typed with characters
 * such as '@'. Existing escapes are kept. */
char *url_escape_login(const char *url);

/* Returns the text with "***" for the login, the path and the query of each URL in it. */
char *url_hide_secrets(const char *text);
