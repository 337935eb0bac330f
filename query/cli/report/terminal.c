#include "query/cli/report/terminal.h"

#include <langinfo.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/base/text.h"

#define NARROWEST 80
#define WIDEST 100

struct terminal terminal_take(void)
{
    const bool is_terminal = format_can_draw();
    struct winsize size = {0};

    if (is_terminal)
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (struct terminal){
        .has_colour = is_terminal && *text_or_empty(getenv("NO_COLOR")) == '\0' &&
                      strcmp(text_or_empty(getenv("TERM")), "dumb") != 0,
        .has_blocks = is_terminal && strcmp(nl_langinfo(CODESET), "UTF-8") == 0,
        .width = (int)number_min(number_max(size.ws_col, NARROWEST), WIDEST),
    };
}

static bool begins_character(char byte)
{
    return ((unsigned char)byte & 0xc0) != 0x80;
}

static int count_characters(const char *text, size_t length)
{
    int count = 0;

    for (size_t i = 0; i < length; i++)
        count += begins_character(text[i]);
    return count;
}

static void put(struct terminal *term, enum ink ink, const char *text, size_t length)
{
    static const char *const codes[] = {
        [INK_BOLD] = "1",     [INK_FAINT] = "2", [INK_GOOD] = "32",
        [INK_WARNING] = "33", [INK_BAD] = "31",  [INK_ACCENT] = "36"};

    if (term->has_colour && ink != INK_PLAIN && length > 0)
        printf("\033[%sm%.*s\033[0m", codes[ink], (int)length, text);
    else
        fwrite(text, 1, length, stdout);
    term->column += count_characters(text, length);
}

void terminal_write(struct terminal *term, enum ink ink, const char *format, ...)
{
    char text[2048];

    TEXT_FORMAT_INTO(text, format);
    put(term, ink, text, strlen(text));
}

void terminal_flow(struct terminal *term, enum ink ink, int indent, const char *format, ...)
{
    char text[2048];
    const char *line = text;
    const char *end = text;

    TEXT_FORMAT_INTO(text, format);
    while (*end != '\0') {
        const char *word = end + strspn(end, " ");
        const char *next = word + strcspn(word, " ");

        if (term->column + count_characters(line, (size_t)(next - line)) > term->width &&
            (end > line || term->column > indent)) {
            put(term, ink, line, (size_t)(end - line));
            terminal_end_line(term);
            terminal_tab(term, indent);
            line = word;
        }
        end = next;
    }
    put(term, ink, line, strlen(line));
}

void terminal_tab(struct terminal *term, int column)
{
    terminal_write(term, INK_PLAIN, "%*s",
                   term->column < column ? column - term->column : term->column > 0, "");
}

void terminal_end_line(struct terminal *term)
{
    putchar('\n');
    term->column = 0;
}

const char *terminal_pick(const struct terminal *term, const char *unicode, const char *ascii)
{
    return term->has_blocks ? unicode : ascii;
}

static void repeat(struct terminal *term, enum ink ink, const char *mark, int times)
{
    char text[4 * WIDEST] = "";
    char *next = text;

    for (int i = 0; i < times; i++)
        next = stpcpy(next, mark);
    put(term, ink, text, strlen(text));
}

void terminal_bar(struct terminal *term, enum ink ink, double percent, int width)
{
    const int filled = (int)fmax(round(fmin(percent, 100) * width / 100), percent >= 0.5);

    repeat(term, ink, terminal_pick(term, "■", "#"), filled);
    repeat(term, INK_FAINT, terminal_pick(term, "·", "."), width - filled);
}

static double mean_of(json_object *values, size_t first, size_t end)
{
    double sum = 0;
    double count = 0;

    for (size_t i = first; i < end || i == first; i++) {
        sum += json_object_get_double(reply_at(values, i));
        count += reply_at(values, i) != NULL;
    }
    return count > 0 ? sum / count : NAN;
}

void terminal_sparkline(struct terminal *term, json_object *values, double top, int width)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    static const char *const plain[] = {"_", ".", "-", "=", "+", "*", "#"};
    const size_t count = reply_length(values);
    double levels[WIDEST];
    char text[4 * WIDEST] = "";
    char *next = text;

    for (int i = 0; i < width; i++) {
        levels[i] = mean_of(values, count * i / width, count * (i + 1) / width);
        top = fmax(top, levels[i]);
    }
    for (int i = 0; i < width; i++) {
        const int mark = levels[i] > 0.02 * top ? (int)fmax(round(6 * levels[i] / top), 1) : 0;

        next =
            stpcpy(next, isnan(levels[i]) ? " " : terminal_pick(term, blocks[mark], plain[mark]));
    }
    put(term, INK_ACCENT, text, strlen(text));
}

const char *terminal_sparkline_key(const struct terminal *term)
{
    return terminal_pick(term, "", ": low _.-=+*# high");
}

struct formatted terminal_text(json_object *object, const char *key, int most)
{
    struct formatted value = format_member(object, key, LOOK_TEXT);
    char *end = value.text;

    if (count_characters(value.text, strlen(value.text)) <= most)
        return value;
    for (int count = 0; (count += begins_character(*end)) <= most - 3;)
        end++;
    memcpy(end, "...", sizeof "...");
    return value;
}
