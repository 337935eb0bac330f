/* Changes options of a script in place, and gives the result as a text or as a unified diff. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "query/cli/advise/script.h"

#define CONTEXT_LINES 3

static size_t find_line_start(const struct script *script, size_t at)
{
    while (at > 0 && script->text[at - 1] != '\n')
        at--;
    return at;
}

static size_t find_next_line(const struct script *script, size_t at)
{
    at += strcspn(script->text + at, "\n");
    return at + (at < script->length);
}

static void add_edit(edits *all, struct span span, char *text)
{
    const struct edit edit = {span, text, all->count};

    VECTOR_PUSH(all, edit);
}

/* With its line, if nothing else is on that. */
static void remove_words(edits *all, const struct script *script, struct span span)
{
    const char *text = script->text;
    const size_t start = find_line_start(script, span.start);
    const size_t end = find_next_line(script, span.end);
    const size_t mark = start + (text[start + 2] == 'B' ? strlen("#SBATCH") : strlen("#SLURM"));

    while (span.start > mark && strchr(" \t", text[span.start - 1]) != NULL)
        span.start--;
    if (span.start == mark && span.end + strspn(text + span.end, " \t\r\n") >= end)
        span = (struct span){start, end};
    add_edit(all, span, memory_copy_text(""));
}

static void remove_option(edits *all, const struct script *script, const struct directive *each)
{
    const struct span both = {each->word.start, each->value_word.end};

    if (memchr(script->text + both.start, '\n', both.end - both.start) == NULL) {
        remove_words(all, script, both);
    } else {
        remove_words(all, script, each->word);
        remove_words(all, script, each->value_word);
    }
}

/* A value keeps the quotes that it had. */
static void replace_value(edits *all, const struct script *script, const struct directive *each,
                          const char *value)
{
    const char last = script->text[each->value_word.end - 1];
    const char *quote = last == '\''                                  ? "'"
                        : last == '"' || strpbrk(value, " #") != NULL ? "\""
                                                                      : "";

    add_edit(all, each->value_word, memory_printf("%s%s%s%s", each->lead, quote, value, quote));
}

static void add_line(edits *all, const struct script *script, size_t component, const char *name,
                     const char *value)
{
    const size_t at = script->component_ends.items[component];
    const char *first_end = strchr(script->text, '\n');
    const char *newline = first_end != NULL && first_end[-1] == '\r' ? "\r\n" : "\n";
    const char *quote = strpbrk(value, " #") != NULL ? "\"" : "";
    const bool is_unended = script->text[at - 1] != '\n';

    add_edit(all, (struct span){at, at},
             memory_printf("%s#SBATCH --%s=%s%s%s%s", is_unended ? newline : "", name, quote, value,
                           quote, is_unended ? "" : newline));
}

bool rewrite_option(edits *all, const struct script *script, size_t component, const char *name,
                    const char *value, struct error *error)
{
    const struct directive *last = script_find(script, component, name);

    for (const char *letter = value; letter != NULL && *letter != '\0'; letter++) {
        if ((unsigned char)*letter < ' ' || strchr("\"'\\", *letter) != NULL)
            return error_set(error, "cannot write '%.80s' as a value of --%s", value, name);
    }
    if (value != NULL && last != NULL && last->component == component)
        replace_value(all, script, last, value);
    else if (value != NULL)
        add_line(all, script, component, name, value);
    for (size_t i = 0; value == NULL && i < script->directives.count; i++) {
        const struct directive *each = &script->directives.items[i];

        if (each->component == component && strcmp(each->name, name) == 0)
            remove_option(all, script, each);
    }
    return true;
}

static int compare_edits(const void *left, const void *right)
{
    const struct edit *a = left;
    const struct edit *b = right;
    const int order = number_compare((int64_t)a->span.start, (int64_t)b->span.start);

    if (order != 0 || a->span.end != b->span.end)
        return order != 0 ? order : number_compare((int64_t)a->span.end, (int64_t)b->span.end);
    return number_compare((int64_t)a->position, (int64_t)b->position);
}

/* The span of the text, with these edits made in it. Free it. */
static char *apply(const struct script *script, struct span span, const struct edit *first,
                   size_t count)
{
    char *text;
    size_t length;
    FILE *out = memory_check(open_memstream(&text, &length));

    for (size_t i = 0; i < count; i++) {
        fwrite(script->text + span.start, 1, first[i].span.start - span.start, out);
        fputs(first[i].text, out);
        span.start = first[i].span.end;
    }
    fwrite(script->text + span.start, 1, span.end - span.start, out);
    fclose(out);
    return memory_check(text);
}

char *rewrite_apply(edits *all, const struct script *script)
{
    VECTOR_SORT(all, compare_edits);
    return apply(script, (struct span){0, script->length}, all->items, all->count);
}

/* The whole lines that an edit touches. None for a line that is added after a whole one. */
static struct span find_lines(const struct script *script, struct span span)
{
    const bool ends_line = span.end > 0 && script->text[span.end - 1] == '\n';

    return (struct span){find_line_start(script, span.start),
                         ends_line ? span.end : find_next_line(script, span.end)};
}

/* Returns their number. */
static size_t print_lines(FILE *out, char mark, const char *text, size_t length)
{
    size_t count = 0;

    for (const char *end = text + length, *next; text < end; text = next, count++) {
        const char *newline = memchr(text, '\n', (size_t)(end - text));

        next = newline != NULL ? newline + 1 : end;
        if (out != NULL)
            fprintf(out, "%c%.*s%s", mark, (int)(next - text), text,
                    newline != NULL ? "" : "\n\\ No newline at end of file\n");
    }
    return count;
}

/* One hunk, from the first edit to the last. Returns how many lines longer it has become. */
static int64_t print_hunk(FILE *out, const edits *all, const struct script *script,
                          struct span hunk)
{
    const char *text = script->text;
    int64_t growth = 0;

    for (size_t first = 0, end; first < all->count; first = end) {
        struct span lines = find_lines(script, all->items[first].span);

        for (end = first + 1; end < all->count && all->items[end].span.start <= lines.end &&
                              find_lines(script, all->items[end].span).start <= lines.end;
             end++)
            lines.end = find_lines(script, all->items[end].span).end;

        char *changed = apply(script, lines, all->items + first, end - first);
        print_lines(out, ' ', text + hunk.start, lines.start - hunk.start);
        growth -= (int64_t)print_lines(out, '-', text + lines.start, lines.end - lines.start);
        growth += (int64_t)print_lines(out, '+', changed, strlen(changed));
        hunk.start = lines.end;
        free(changed);
    }
    print_lines(out, ' ', text + hunk.start, hunk.end - hunk.start);
    return growth;
}

char *rewrite_diff(edits *all, const struct script *script, const char *path)
{
    if (all->count == 0)
        return memory_copy_text("");
    VECTOR_SORT(all, compare_edits);

    struct span hunk = {find_lines(script, all->items[0].span).start,
                        find_lines(script, all->items[all->count - 1].span).end};
    for (int i = 0; i < CONTEXT_LINES; i++) {
        hunk.start = hunk.start > 0 ? find_line_start(script, hunk.start - 1) : 0;
        hunk.end = find_next_line(script, hunk.end);
    }

    const size_t first = print_lines(NULL, ' ', script->text, hunk.start) + 1;
    const size_t count = print_lines(NULL, ' ', script->text + hunk.start, hunk.end - hunk.start);
    const char *tab =
        strchr(path, ' ') != NULL ? "\t" : ""; /* so that patch finds the name's end */
    char *diff;
    size_t length;
    FILE *out = memory_check(open_memstream(&diff, &length));
    fprintf(out, "--- %s%s\n+++ %s%s\n@@ -%zu,%zu +%zu,%lld @@\n", path, tab, path, tab, first,
            count, first, (long long)count + (long long)print_hunk(NULL, all, script, hunk));
    print_hunk(out, all, script, hunk);
    fclose(out);
    return memory_check(diff);
}

void rewrite_free(edits *all)
{
    for (size_t i = 0; i < all->count; i++)
        free(all->items[i].text);
    free(all->items);
}
