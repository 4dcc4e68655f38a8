/* row_size.c - what a run held, from the many columns that may say so. */
#include "base/size.h"
#include "joblog/row_parts.h"

#include <math.h>
#include <string.h>

/* sacct shortens 2048 to "2K". A blank, and so 0, leaves `*count` alone. */
static bool read_count(Row *row, ColumnKind kind, int64_t *count)
{
    const char *text = cell(row, kind);
    g_autofree char *thousands =
        g_str_has_suffix(text, "K") ? g_strndup(text, strlen(text) - 1) : NULL;
    double number = 0;
    if (!cell_is_blank(text) && !decimal_parse(thousands ? thousands : text, &number))
        return reject_cell(row, kind);
    number = ceil(number * (thousands ? 1024 : 1));
    if (number > MAX_LOG_CPUS)
        return reject_cell(row, kind);
    *count = number > 0 ? (int64_t)number : *count;
    return true;
}

static int64_t bytes_at(const char *text, int64_t unit, const char **end)
{
    static const char prefixes[] = "KMGTP";
    double number = g_ascii_isdigit(*text) ? g_ascii_strtod(text, (char **)&text) : 0;
    text += *text == ' ';
    const char *prefix = *text ? strchr(prefixes, g_ascii_toupper(*text)) : NULL;
    *end = prefix ? text + 1 + strspn(text + 1, "iBb") : text;
    return (int64_t)MIN(prefix ? ldexp(number, 10 * (int)(prefix - prefixes + 1))
                               : number * (double)unit,
                        MAX_LOG_MEMORY);
}

/* An older sacct ends it with "c" for each CPU, or "n" for each node. */
static bool read_memory(const RowReader *reader, Row *row, int64_t nodes)
{
    const char *text = cell(row, COLUMN_MEMORY);
    const char *end = NULL;
    g_autofree char *pointed = strchr(text, ',') ? g_strdelimit(g_strdup(text), ",", '.') : NULL;
    double bytes =
        (double)bytes_at(pointed ? pointed : text, unit_of(reader, COLUMN_MEMORY, MIB), &end);
    row->run.memory = (int64_t)MIN(bytes * (double)(*end == 'c'   ? row->run.cpus
                                                    : *end == 'n' ? nodes
                                                                  : 1),
                                   MAX_LOG_MEMORY);
    return cell_is_blank(text) || !end[strspn(end, "cn?+")] || reject_cell(row, COLUMN_MEMORY);
}

static int64_t count_at(const char *text)
{
    return CLAMP(g_ascii_strtoll(text, NULL, 10), 0, MAX_LOG_CPUS);
}

/* "cpu=8,mem=30G,gres/gpu:a100=1,gres/gpu=1", or "gpu:a100:2". The plain count of GPUs includes the
 * typed ones. */
static void read_resources(Row *row, const char *list, int64_t gpus_times)
{
    int64_t plain = 0;
    int64_t typed = 0;
    for (const char *item = list; *item; item += strspn(item, ",")) {
        size_t length = strcspn(item, ",");
        const char *gpu = item + (g_str_has_prefix(item, "gres") && item[4] ? 5 : 0);
        const char *end = NULL;
        if (item[length - 1] == '+') /* cut short by a narrow column */
            break;
        if (g_str_has_prefix(item, "cpu="))
            row->run.cpus = count_at(item + 4);
        else if (g_str_has_prefix(item, "mem="))
            row->run.memory = bytes_at(item + 4, MIB, &end);
        else if (g_str_has_prefix(gpu, "gpu") && strchr(":=,", gpu[3])) {
            const char *rest = gpu + 3 + (gpu[3] == ':' || gpu[3] == '=');
            size_t word = strcspn(rest, ":=,(");
            bool is_typed =
                word > strspn(rest, G_CSET_DIGITS) || rest[word] == ':' || rest[word] == '=';
            const char *figure = !is_typed                                ? rest
                                 : rest[word] == ':' || rest[word] == '=' ? rest + word + 1
                                                                          : "";
            *(is_typed ? &typed : &plain) += g_ascii_isdigit(*figure) ? count_at(figure) : 1;
            if (is_typed)
                g_strlcpy(row->gpu_type, rest, MIN(word + 1, sizeof row->gpu_type));
        }
        item += length;
    }
    if (plain || typed)
        row->run.gpus = MIN(MAX(plain, typed), MAX_LOG_CPUS / gpus_times) * gpus_times;
}

bool row_read_size(const RowReader *reader, Row *row)
{
    Run *run = &row->run;
    int64_t nodes = 1;
    g_strlcpy(row->gpu_type, cell(row, COLUMN_GPU_TYPE), sizeof row->gpu_type);
    if (!read_count(row, COLUMN_NODES, &nodes) || !read_count(row, COLUMN_ASKED_CPUS, &run->cpus) ||
        !read_count(row, COLUMN_CPUS, &run->cpus) || !read_count(row, COLUMN_GPUS, &run->gpus) ||
        !read_memory(reader, row, nodes))
        return false;
    int64_t cpus = run->cpus;
    for (ColumnKind kind = COLUMN_ASKED_GRES; kind <= COLUMN_TRES; kind++) {
        const char *list = cell(row, kind);
        if (kind >= COLUMN_ASKED_TRES && !cell_is_blank(list) && !strpbrk(list, "=+"))
            return reject_cell(row, kind);
        read_resources(row, list + strspn(list, ","), kind == COLUMN_ASKED_GRES ? nodes : 1);
    }
    run->cpus = cpus ? cpus : run->cpus;
    return true;
}
