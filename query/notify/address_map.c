#include "query/notify/address_map.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "lib/base/line_reader.h"
#include "query/notify/message.h"

#define MOST_LINE_BYTES 4096
#define SEPARATORS " \t,;:|\"<>"

static void **find_place(struct address_map *map, const char *user)
{
    char *key = memory_copy_text(user);

    for (char *letter = key; *letter != '\0'; letter++)
        *letter = (char)tolower((unsigned char)*letter);

    void **place = hash_map_at(&map->by_user, key, strlen(key));
    free(key);
    return place;
}

/* A list with blanks between them, which may be empty; NULL if a word is no address. */
static char *join_addresses(char *rest, struct error *error)
{
    char *list = memory_zeroed(strlen(rest) + 2, 1);
    char *end = list;

    for (const char *word; (word = strsep(&rest, SEPARATORS)) != NULL;) {
        if (*word == '\0' || strcmp(word, "=") == 0)
            continue;
        if (strchr(word, '@') == NULL || !message_is_address(word)) {
            error_set(error, "'%s' is not a mail address; write the user, and then the address",
                      word);
            free(list);
            return NULL;
        }
        end = stpcpy(stpcpy(end, end > list ? " " : ""), word);
    }
    return list;
}

static bool take_line(struct address_map *map, char *text, struct error *error)
{
    char *rest = text + strspn(text, SEPARATORS);

    for (char *mark = rest; (mark = strchr(mark, '#')) != NULL; mark++) {
        if (mark == rest || isblank((unsigned char)mark[-1])) {
            *mark = '\0';
            break;
        }
    }
    /* Above the first entry, a line with no address is a title or a header. */
    if (*rest == '\0' || (map->lists.count == 0 && strchr(rest, '@') == NULL))
        return true;

    const char *user = strsep(&rest, SEPARATORS "=");
    if (rest == NULL)
        return strchr(user, '@') == NULL || error_set(error, "'%s' has no user before it", user);

    char *list = join_addresses(rest, error);
    if (list == NULL || *list == '\0') {
        const bool is_sound = list != NULL;

        free(list);
        return is_sound;
    }
    VECTOR_PUSH(&map->lists, list);

    void **place = find_place(map, user);
    if (*place != NULL && strcmp(*place, list) != 0)
        return error_set(error, "'%s' has another address on an earlier line", user);
    *place = list;
    return true;
}

bool address_map_read(struct address_map *map, const char *path, struct error *error)
{
    FILE *file = fopen(path, "re");
    bool is_sound = true;

    if (file == NULL)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));

    struct line_reader *lines = line_reader_open(MOST_LINE_BYTES + 1, LINES_END_AT_CR);
    for (struct raw_line line; is_sound && line_reader_read(lines, file, &line);) {
        if (memchr(line.bytes, '\0', line.length) != NULL)
            is_sound = error_set(error, "the line holds a zero byte; save the file as UTF-8");
        else if (line.length > MOST_LINE_BYTES)
            is_sound = error_set(error, "the line is over the limit of %d bytes", MOST_LINE_BYTES);
        else
            is_sound = take_line(map, lines->text.items, error);
        if (!is_sound)
            error_wrap(error, "%s:%d", path, (int)lines->number);
    }
    if (is_sound && ferror(file))
        is_sound = error_set(error, "cannot read %s: %s", path, strerror(errno));
    line_reader_close(lines);
    fclose(file);
    return is_sound;
}

void address_map_free(struct address_map *map)
{
    hash_map_free(&map->by_user);
    request_free_words(&map->lists);
}

const char *address_map_find(struct address_map *map, const char *user)
{
    return *find_place(map, user);
}
