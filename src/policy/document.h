/* document.h - the policy's text as a YAML tree, within limits. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <yaml.h>

/* On success, delete `document` with yaml_document_delete. On failure `*line` says where. */
bool document_load(yaml_document_t *document, const char *text, size_t length, unsigned *line,
                   GError **error);
