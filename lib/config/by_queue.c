#include "lib/config/by_queue.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/memory.h"

#define BLANKS " \t"

/* In rising order of precedence. */
enum scope { FOR_NONE, FOR_ALL, FOR_PARTITION, FOR_QOS };

typedef bool value_parser(void *target, const char *value, struct error *error);

struct lookup {
    value_parser *parse;
    struct queue queue;
    enum scope scope; /* of `value` */
    double value;
    double least;
};

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    for (char *end = strchr(text, '\0'); end > text && strchr(BLANKS, end[-1]) != NULL;)
        *--end = '\0';
    return text;
}

static char *take_word(char **rest)
{
    *rest += strspn(*rest, BLANKS ":=");
    return strsep(rest, BLANKS ":=");
}

static bool take_value(struct lookup *lookup, const char *text, enum scope scope,
                       struct error *error)
{
    double value = NAN;

    if (strcasecmp(text, "off") != 0 && !lookup->parse(&value, text, error))
        return false;
    if (value == 0)
        return error_set(error, "'%s' is not above 0; write off to turn it off", text);
    if (isnan(lookup->least) || value < lookup->least)
        lookup->least = value;
    if (scope > lookup->scope) {
        lookup->scope = scope;
        lookup->value = value;
    }
    return true;
}

static bool take_exception(struct lookup *lookup, char *rest, struct error *error)
{
    const char *kind = take_word(&rest);
    const char *name = rest != NULL ? take_word(&rest) : NULL;
    const bool is_qos = strcasecmp(kind, "qos") == 0;
    const char *own = is_qos ? lookup->queue.qos : lookup->queue.partition;

    if (rest == NULL || (!is_qos && strcasecmp(kind, "partition") != 0))
        return error_set(error, "after a comma, expected 'partition NAME: VALUE' or "
                                "'qos NAME: VALUE'");

    const bool applies = own != NULL && strcasecmp(name, own) == 0;
    const enum scope scope = is_qos ? FOR_QOS : FOR_PARTITION;
    return take_value(lookup, trim(rest + strspn(rest, BLANKS ":=")), applies ? scope : FOR_NONE,
                      error);
}

static bool look_up(struct lookup *lookup, const char *setting, struct error *error)
{
    char *copy = memory_copy_text(setting);
    char *rest = copy;
    const char *first = trim(strsep(&rest, ","));

    lookup->least = NAN;

    bool is_sound = strncasecmp(first, "partition", 9) == 0 || strncasecmp(first, "qos", 3) == 0
                        ? error_set(error, "begin with the value for all other jobs")
                        : take_value(lookup, first, FOR_ALL, error);
    while (is_sound && rest != NULL) {
        char *entry = trim(strsep(&rest, ","));

        is_sound = *entry == '\0' || take_exception(lookup, entry, error);
    }
    free(copy);
    return is_sound;
}

bool config_parse_seconds_by_queue(void *target, const char *value, struct error *error)
{
    return config_parse_path(target, value, error) &&
           look_up(&(struct lookup){.parse = config_parse_seconds}, value, error);
}

bool config_parse_number_by_queue(void *target, const char *value, struct error *error)
{
    return config_parse_path(target, value, error) &&
           look_up(&(struct lookup){.parse = config_parse_number}, value, error);
}

/* The config has checked the setting. */
static struct lookup find(value_parser *parse, const char *setting, struct queue queue)
{
    struct lookup lookup = {parse, queue, .value = NAN};
    struct error unused;

    look_up(&lookup, setting, &unused);
    return lookup;
}

double by_queue_seconds(const char *setting, struct queue queue)
{
    return find(config_parse_seconds, setting, queue).value;
}

double by_queue_number(const char *setting, struct queue queue)
{
    return find(config_parse_number, setting, queue).value;
}

double by_queue_least_seconds(const char *setting)
{
    return find(config_parse_seconds, setting, (struct queue){0}).least;
}

double by_queue_least_number(const char *setting)
{
    return find(config_parse_number, setting, (struct queue){0}).least;
}
