#include "policy/document.h"

#include "base/error.h"

#include <string.h>

enum {
    DEEPEST_NESTING = 16, /* the format needs five levels */
    MOST_ALIASES = 2000,  /* libyaml looks each one up in a list; anchors count too */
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

static bool has_anchor(const yaml_event_t *event)
{
    return event->type == YAML_ALIAS_EVENT ||
           (event->type == YAML_SCALAR_EVENT && event->data.scalar.anchor) ||
           (event->type == YAML_SEQUENCE_START_EVENT && event->data.sequence_start.anchor) ||
           (event->type == YAML_MAPPING_START_EVENT && event->data.mapping_start.anchor);
}

/* A pass that builds nothing, so that a file past the limits is refused before it costs much. */
static bool check_limits(yaml_parser_t *parser, const char *text, unsigned *line, GError **error)
{
    int depth = 0;
    int aliases = 0;
    int documents = 0;
    for (yaml_event_type_t type = YAML_NO_EVENT; type != YAML_STREAM_END_EVENT;) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event))
            return fail_syntax(parser, text, line, error);
        type = event.type;
        *line = event.start_mark.line + 1;
        aliases += has_anchor(&event);
        yaml_event_delete(&event);

        bool opens = type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
        depth += opens - (type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT);
        documents += type == YAML_DOCUMENT_START_EVENT;
        if (documents > 1 && opens)
            return fail(error, ERROR_USAGE,
                        "this is in a second YAML document; remove the '---' above it");
        if (depth > DEEPEST_NESTING)
            return fail(error, ERROR_USAGE, "nested more than %d deep; check the brackets",
                        DEEPEST_NESTING);
        if (aliases > MOST_ALIASES)
            return fail(error, ERROR_USAGE,
                        "more than %d anchors and aliases; write the values out", MOST_ALIASES);
    }
    return true;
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
    bool within_limits = check_limits(&parser, text, line, error);
    yaml_parser_delete(&parser);
    if (!within_limits)
        return false;

    open_parser(&parser, text, length);
    bool loaded = yaml_parser_load(&parser, document) || fail_syntax(&parser, text, line, error);
    yaml_parser_delete(&parser);
    return loaded;
}
