#include "query/api/request.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/hostlist.h"
#include "lib/base/times.h"
#include "lib/store/read/acl.h"

/* More than any default limit, so that the usual replies are whole, or else a plain failure. */
#define ROWS_PER_FLUSH 128

void request_flush_rows(const struct request *request, struct store *store, json_object *reply,
                        const char *list)
{
    json_object *rows = reply_get(reply, list);
    struct error ignored;

    if (request->sink == NULL || reply_length(rows) < ROWS_PER_FLUSH)
        return;
    if (store == NULL || store_check(store, &ignored))
        request->sink(request->sink_context, reply, list);
    json_object_array_del_idx(rows, 0, reply_length(rows));
}

const char *request_next(const struct request *request, const char *name, size_t *position)
{
    while (*position < request->parameters.count) {
        const struct parameter *parameter = &request->parameters.items[(*position)++];

        if (strcmp(parameter->name, name) == 0)
            return parameter->value;
    }
    return NULL;
}

const char *request_text(const struct request *request, const char *name)
{
    const char *last = NULL;
    size_t position = 0;

    for (const char *value; (value = request_next(request, name, &position)) != NULL;)
        last = value;
    return last;
}

void request_split(const char *list, const char *separators, request_words *words)
{
    const size_t before = words->count;

    while (*list != '\0') {
        const char *start = list + strspn(list, " \t\r");

        for (list = start; *list != '\0' && strchr(separators, *list) == NULL; list++)
            list = *list == '[' && strchr(list, ']') != NULL ? strchr(list, ']') : list;

        const char *end = list;
        while (end > start && isspace((unsigned char)end[-1]))
            end--;
        if (end > start)
            VECTOR_PUSH(words, memory_check(strndup(start, (size_t)(end - start))));
        list += *list != '\0';
    }
    if (words->count == before)
        VECTOR_PUSH(words, memory_copy_text(""));
}

request_words request_list(const struct request *request, const char *name, const char *separators)
{
    request_words words = {0};
    size_t position = 0;

    for (const char *list; (list = request_next(request, name, &position)) != NULL;)
        request_split(list, separators, &words);
    return words;
}

void request_free_words(request_words *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    free((void *)words->items);
}

bool request_is_word(const char *typed, const char *word)
{
    while (*typed != '\0' && (tolower((unsigned char)*typed) == tolower((unsigned char)*word) ||
                              (*typed == '-' && *word == '_')))
        typed++, word++;
    return *typed == '\0' && *word == '\0';
}

bool request_blame(const char *name, struct error *error)
{
    error->code = ERROR_BAD_REQUEST;
    return error_wrap(error, "--%s", name);
}

bool request_time(const struct request *request, const char *name, int64_t *ms, struct error *error)
{
    const char *text = request_text(request, name);

    return text == NULL || time_parse_from(text, request->now, ms, error) ||
           request_blame(name, error);
}

bool request_duration(const struct request *request, const char *name, int64_t *ms,
                      struct error *error)
{
    const char *text = request_text(request, name);

    return text == NULL || duration_parse(text, ms, error) || request_blame(name, error);
}

bool request_count(const struct request *request, const char *name, int64_t *count,
                   struct error *error)
{
    const char *text = request_text(request, name);

    return text == NULL || number_parse(text, 0, count) ||
           request_refuse(error, "--%s: '%s' is not a whole number", name, text);
}

bool request_choice(const struct request *request, const char *name, const char *const *choices,
                    int *choice, struct error *error)
{
    const char *text = request_text(request, name);

    if (text == NULL)
        return true;
    request_refuse(error, "--%s: '%.63s' is not one of", name, text);
    for (int i = 0; choices[i] != NULL; i++) {
        if (request_is_word(text, choices[i])) {
            *choice = i;
            return true;
        }
        error_append(error, "%s %s", i > 0 ? "," : "", choices[i]);
    }
    return false;
}

static bool keep_only(grid_clusters *clusters, const char *name)
{
    for (size_t i = 0; i < clusters->count; i++) {
        const struct grid_cluster found = clusters->items[i];

        if (strcmp(found.name, name) == 0) {
            clusters->items[i] = clusters->items[0];
            clusters->items[0] = found;
            while (clusters->count > 1)
                free(clusters->items[--clusters->count].name);
            return true;
        }
    }
    return false;
}

static bool append_choices(const grid_clusters *clusters, struct error *error)
{
    for (size_t i = 0; i < clusters->count; i++)
        error_append(error, "%s %s", i == 0 ? "; choose with --cluster from" : ",",
                     clusters->items[i].name);
    return false;
}

bool request_clusters(struct store *store, const struct request *request, grid_clusters *clusters,
                      struct error *error)
{
    const char *name = request_text(request, "cluster");

    grid_read_clusters(store, clusters);
    if (name == NULL || clusters->count == 0 || keep_only(clusters, name))
        return true;
    error_set_as(error, ERROR_NOT_FOUND, "the store has no cluster '%s'", name);
    return append_choices(clusters, error);
}

json_object *request_cluster(struct store *store, const struct request *request, int64_t *cluster,
                             struct error *error)
{
    const char *name = request_text(request, "cluster");
    grid_clusters clusters = {0};
    json_object *reply = NULL;
    bool found = request_clusters(store, request, &clusters, error);

    if (found && clusters.count > 1 && !keep_only(&clusters, request->configured_cluster)) {
        error_set_as(error, ERROR_AMBIGUOUS_CLUSTER, "the store has several clusters");
        found = append_choices(&clusters, error);
    }
    if (found) {
        name = clusters.count > 0 ? clusters.items[0].name : name;
        *cluster = clusters.count > 0 ? clusters.items[0].id : ABSENT;
        reply = reply_new();
        reply_put(reply, "cluster", reply_text(name != NULL ? name : request->configured_cluster));
        reply_put(reply, "now", reply_time(request->now));
    }
    grid_free_clusters(&clusters);
    return reply;
}

void request_put_partial(struct store *store, int64_t cluster, json_object *reply)
{
    reply_put(reply, "partial", json_object_new_boolean(!acl_shows_all(store, cluster)));
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void add_name(void *context, const char *name)
{
    struct host_filter *filter = context;

    VECTOR_PUSH(&filter->names, memory_copy_text(name));
}

bool request_hosts(const struct request *request, struct host_filter *filter, struct error *error)
{
    size_t position = 0;

    *filter = (struct host_filter){0};
    for (const char *list; (list = request_next(request, "hosts", &position)) != NULL;) {
        filter->is_set = true;
        if (hostlist_count(list, error) > HOSTLIST_MAX_NAMES - (int64_t)filter->names.count &&
            filter->names.count > 0)
            return request_refuse(error, "--hosts: the lists have over %d names",
                                  HOSTLIST_MAX_NAMES);
        if (!hostlist_expand(list, add_name, filter, error))
            return request_blame("hosts", error);
    }
    host_filter_sort(filter);
    return true;
}

void host_filter_sort(struct host_filter *filter)
{
    VECTOR_SORT(&filter->names, compare_names);
}

bool host_filter_has(const struct host_filter *filter, const char *host)
{
    return !filter->is_set ||
           (filter->names.count > 0 && bsearch(&host, filter->names.items, filter->names.count,
                                               sizeof host, compare_names) != NULL);
}

void host_filter_free(struct host_filter *filter)
{
    for (size_t i = 0; i < filter->names.count; i++)
        free(filter->names.items[i]);
    free(filter->names.items);
}
