#include "policy/document.h"

#include "base/error.h"

#include <string.h>

enum {
    DEEPEST_NESTING = 16, /* the format needs five levels */
    MAX_ALIASES = 2000,   /* libyaml looks each one up in a list; anchors count too */
};

static bool fail_syntax(const yaml_parser_t *parser, const char *text, unsigned *line,
                        GError **error)
{
    if (parser->error == YAML_READER_ERROR) {
        *line = 1;
        for (size_t i = 0; i < parser->problem_offset; i++)
            *line += text[i] == '\n';
        return fail(error, ERROR_USAGE, "%s; save the file as UTF-8 text", parser->problem);
    }

    /* An unclosed bracket or quote is noticed far below where it opens. */
    const char *context = parser->context ? parser->context : "";
    bool unclosed =
        strstr(context, "flow") || strstr(context, "quoted") || strstr(context, "simple key");
    *line = (unclosed ? parser->context_mark : parser->problem_mark).line + 1;
    return fail(error, ERROR_USAGE, "%s%s%s; %s", parser->problem, *context ? " " : "", context,
                unclosed ? "check this line's colons, commas, brackets and quotes"
                         : "write 'key: value', and indent evenly with spaces, not tabs");
}

/* A pass that builds nothing, so that a file past the limits is refused before it costs much. It
 * leaves mistakes for the next to report. */
static bool check_limits(yaml_parser_t *parser, unsigned *line, GError **error)
{
    int depth = 0;
    int aliases = 0;
    for (yaml_token_t token; yaml_parser_scan(parser, &token) && token.type != YAML_NO_TOKEN;) {
        yaml_token_type_t type = token.type;
        *line = token.start_mark.line + 1;
        yaml_token_delete(&token);
        aliases += type == YAML_ALIAS_TOKEN || type == YAML_ANCHOR_TOKEN;
        depth += type == YAML_BLOCK_MAPPING_START_TOKEN || type == YAML_FLOW_MAPPING_START_TOKEN ||
                 type == YAML_BLOCK_SEQUENCE_START_TOKEN || type == YAML_FLOW_SEQUENCE_START_TOKEN;
        depth -=
            depth > 0 && (type == YAML_BLOCK_END_TOKEN || type == YAML_FLOW_MAPPING_END_TOKEN ||
                          type == YAML_FLOW_SEQUENCE_END_TOKEN);
        /* libyaml compares each with all the others, and copies it into each value that names it.
         */
        if (type == YAML_TAG_DIRECTIVE_TOKEN)
            return fail(error, ERROR_USAGE, "a policy has no tags; remove this %%TAG");
        if (depth > DEEPEST_NESTING)
            return fail(error, ERROR_USAGE, "nested more than %d deep; check the brackets",
                        DEEPEST_NESTING);
        if (aliases > MAX_ALIASES)
            return fail(error, ERROR_USAGE,
                        "more than %d anchors and aliases; write the values out", MAX_ALIASES);
    }
    return true;
}

/* What follows the first document would go unread. */
static bool check_rest(yaml_parser_t *parser, const char *text, unsigned *line, GError **error)
{
    for (yaml_event_t event; yaml_parser_parse(parser, &event);) {
        yaml_event_type_t type = event.type;
        *line = event.start_mark.line + 1;
        yaml_event_delete(&event);
        if (type == YAML_NO_EVENT)
            return true;
        if (type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT)
            return fail(error, ERROR_USAGE,
                        "this is in a second YAML document; remove the '---' above it");
    }
    return fail_syntax(parser, text, line, error);
}

static void open_parser(yaml_parser_t *parser, const char *text, size_t length)
{
    yaml_parser_initialize(parser);
    yaml_parser_set_input_string(parser, (const yaml_char_t *)text, length);
}

bool document_load(yaml_document_t *document, const char *text, size_t length, unsigned *line,
                   GError **error)
{
    yaml_parser_t parser;
    open_parser(&parser, text, length);
    bool within_limits = check_limits(&parser, line, error);
    yaml_parser_delete(&parser);
    if (!within_limits)
        return false;

    open_parser(&parser, text, length);
    bool loaded = yaml_parser_load(&parser, document) || fail_syntax(&parser, text, line, error);
    bool is_whole = loaded && check_rest(&parser, text, line, error);
    if (loaded && !is_whole)
        yaml_document_delete(document);
    yaml_parser_delete(&parser);
    return is_whole;
}
