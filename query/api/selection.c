#include "query/api/selection.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/analysis/usage/applications.h"
#include "lib/base/hostlist.h"
#include "lib/base/text.h"
#include "query/api/access/caller.h"
#include "query/api/job/job_id.h"

#define MOST_TASKS_IN_RANGE 10000

/* Each can cost a search of the store. */
#define MOST_LOOKED_UP 100

/* Adds what one word of an option's list stands for. */
typedef bool word_reader(const char *word, enum job_key key, struct job_filter *filter,
                         struct error *error);

static bool read_value(const char *word, enum job_key key, struct job_filter *filter,
                       struct error *error)
{
    (void)error;
    job_filter_add(filter, key, word);
    return true;
}

/* The filter's context is the request. */
static bool means_command(const void *context, const char *command)
{
    const struct request *request = context;
    request_words words = request_list(request, "application", ",\n");
    bool is_meant = false;

    for (size_t i = 0; i < words.count && !is_meant; i++)
        is_meant = applications_mean(request->applications, words.items[i], command);
    request_free_words(&words);
    return is_meant;
}

/* The patterns only narrow the search, so one that admits all can stand for many. */
static void add_pattern(void *context, const char *pattern)
{
    const size_t count = ((struct job_filter *)context)->lists[FILTER_COMMANDS].count;

    if (count <= MOST_LOOKED_UP)
        job_filter_add(context, FILTER_COMMANDS, count < MOST_LOOKED_UP ? pattern : "*");
}

static bool read_application(const char *word, enum job_key key, struct job_filter *filter,
                             struct error *error)
{
    const struct request *request = filter->context;

    (void)key;
    (void)error;
    applications_visit_patterns(request->applications, word, add_pattern, filter);
    filter->means_command = means_command;
    return true;
}

static void add_task(void *filter, const char *id)
{
    job_filter_add(filter, FILTER_JOBS, id);
}

/* A step stands for its job, and 123_[1-3] also for each of those tasks. */
static bool read_job_id(const char *word, enum job_key key, struct job_filter *filter,
                        struct error *error)
{
    const bool is_slurms = job_id_number(word) != ABSENT;
    char *id = memory_check(strndup(word, is_slurms ? strcspn(word, ".") : strlen(word)));
    const int64_t tasks = is_slurms && strstr(id, "_[") != NULL ? hostlist_count(id, error) : 0;

    job_filter_add(filter, key, id);
    if (strcmp(id, word) != 0)
        job_filter_add(filter, key, word);

    const bool is_read = tasks > MOST_TASKS_IN_RANGE
                             ? error_set(error, "'%.63s' is over %d tasks; name the whole array",
                                         word, MOST_TASKS_IN_RANGE)
                             : tasks <= 0 || hostlist_expand(id, add_task, filter, error);
    free(id);
    return is_read;
}

static bool read_state(const char *word, enum job_key key, struct job_filter *filter,
                       struct error *error)
{
    error_set(error, "'%.63s' is not a job state; the states are ", word);
    for (size_t i = 0; attempt_state_at(i) != NULL; i++) {
        const struct attempt_state *state = attempt_state_at(i);

        if (request_is_word(word, state->name) || request_is_word(word, state->code))
            return read_value(state->name, key, filter, error);
        error_append(error, "%s, ", state->name);
    }
    return request_is_word(word, ATTEMPT_END_MISSED)
               ? read_value(ATTEMPT_END_MISSED, key, filter, error)
               : error_append(error, ATTEMPT_END_MISSED ", and their codes, such as PD");
}

static bool read_finding(const char *word, enum job_key key, struct job_filter *filter,
                         struct error *error)
{
    uint64_t found = request_is_word(word, "any") ? UINT64_MAX : 0;

    (void)key;
    error_set(error, "'%.63s' is not one of any", word);
    for (int i = 0; i < RULE_COUNT; i++) {
        found |= (uint64_t)request_is_word(word, diagnosis_rules[i]->name) << i;
        error_append(error, ", %s", diagnosis_rules[i]->name);
    }
    filter->findings |= found;
    return found != 0;
}

static const struct list_option {
    const char *name;
    word_reader *read;
    const char *separators;
    enum job_key key;
    bool is_looked_up;
} options[] = {
    {"user", read_value, ",\n", FILTER_USERS, true},
    {"account", read_value, ",\n", FILTER_ACCOUNTS, true},
    {"partition", read_value, ",\n", FILTER_PARTITIONS, true},
    {"qos", read_value, ",\n", FILTER_QOS, true},
    {"jobs", read_job_id, ", \n", FILTER_JOBS, true},
    {"name", read_value, ",", FILTER_NAMES, true},
    {"application", read_application, ",\n", FILTER_COMMANDS, true},
    {"state", read_state, ", \n", FILTER_STATES, false},
    {"finding", read_finding, ", \n", FILTER_KEY_COUNT, false},
};

static bool read_me(const struct request *request, struct job_filter *filter, struct error *error)
{
    const struct caller *caller = request->caller;

    if (request_text(request, "me") == NULL)
        return true;
    if (caller != NULL && caller->is_service)
        return request_refuse(error, "--me: the service %s is no user; give --user", caller->name);

    const struct passwd *entry = caller == NULL ? getpwuid(getuid()) : NULL;
    if (caller == NULL && entry == NULL)
        return request_refuse(error, "--me: the user id %u has no name here; give --user",
                              getuid());
    job_filter_add(filter, FILTER_USERS, caller != NULL ? caller->name : entry->pw_name);
    return true;
}

static bool read_hosts_option(const struct request *request, struct job_filter *filter,
                              struct error *error)
{
    struct host_filter hosts;
    const bool is_read = request_hosts(request, &hosts, error);

    for (size_t i = 0; i < hosts.names.count; i++)
        job_filter_add(filter, FILTER_HOSTS, hosts.names.items[i]);
    if (hosts.is_set && hosts.names.count == 0)
        job_filter_add(filter, FILTER_HOSTS, "");
    host_filter_free(&hosts);
    return is_read;
}

static bool read_option(const struct request *request, const struct list_option *option,
                        struct job_filter *filter, struct error *error)
{
    request_words words = request_list(request, option->name, option->separators);
    const char *whole = request_text(request, option->name);
    bool is_read = true;

    for (size_t i = 0; is_read && i < words.count; i++)
        is_read = option->read(words.items[i], option->key, filter, error) ||
                  request_blame(option->name, error);
    /* A name can have commas of its own, and blanks at its ends. */
    if (option->read == read_value && whole != NULL &&
        strcmp(whole, words.items[words.count - 1]) != 0)
        job_filter_add(filter, option->key, whole);
    request_free_words(&words);
    return is_read;
}

bool selection_read(const struct request *request, struct job_filter *filter, struct error *error)
{
    filter->context = request;
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (!read_option(request, &options[i], filter, error))
            return false;
    }
    return read_me(request, filter, error) && read_hosts_option(request, filter, error) &&
           request_time(request, "start", &filter->from, error) &&
           request_time(request, "end", &filter->to, error) &&
           (filter->to > filter->from ||
            request_refuse(error, "the end is not after the start; give a later --end"));
}

/* A word is told by its position, so that no reply ever holds a name that may be hidden. */
static void add_unknown(json_object *unknown, const char *option, int64_t position,
                        const char *hosts)
{
    json_object *entry = reply_append(unknown, reply_object());

    reply_put(entry, "option", reply_text(option));
    reply_put(entry, "position", reply_number(position));
    reply_put(entry, "hosts", reply_text(hosts));
}

char *selection_find_unknown(const struct request *request, json_object *entry)
{
    const char *name = text_or_empty(reply_get_text(entry, "option"));
    const uint64_t position = (uint64_t)reply_get_number(entry, "position");
    request_words words = {0};

    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (strcmp(options[i].name, name) == 0)
            words = request_list(request, name, options[i].separators);
    }

    char *word =
        memory_copy_text(position < words.count ? words.items[position]
                                                : text_or_empty(reply_get_text(entry, "hosts")));
    request_free_words(&words);
    return word;
}

static bool is_known(const struct analysis_scope *scope, const struct request *request,
                     const struct list_option *option, const char *word)
{
    struct job_filter meant = {.to = NEVER, .context = request};
    struct error ignored;

    option->read(word, option->key, &meant, &ignored);
    meant.means_command = NULL;

    const bool is_found =
        meant.lists[option->key].count > MOST_LOOKED_UP || job_list_knows(scope, &meant);
    job_filter_free(&meant);
    return is_found;
}

static void find_unknown_words(const struct analysis_scope *scope, const struct request *request,
                               const struct list_option *option, bool has_match,
                               json_object *unknown)
{
    request_words words = request_list(request, option->name, option->separators);
    const bool is_alone =
        words.count == 1 && (option->key != FILTER_USERS || request_text(request, "me") == NULL);

    if (words.count > 0 && !(is_alone && has_match) &&
        !(option->read == read_value && words.count > 1 &&
          strpbrk(request_text(request, option->name), option->separators) != NULL &&
          is_known(scope, request, option, request_text(request, option->name)))) {
        for (size_t i = 0; i < words.count && i < MOST_LOOKED_UP; i++) {
            if (!is_known(scope, request, option, words.items[i]))
                add_unknown(unknown, option->name, (int64_t)i, NULL);
        }
    }
    request_free_words(&words);
}

void selection_put_unknown_hosts(const struct request *request, const grid_hosts *hosts,
                                 json_object *reply)
{
    VECTOR(const char *) absent = {0};
    struct host_filter asked, known = {.is_set = true};
    struct error ignored;
    const bool is_asked = request_hosts(request, &asked, &ignored) && asked.is_set;

    for (size_t i = 0; is_asked && i < hosts->count; i++)
        VECTOR_PUSH(&known.names, hosts->items[i].name);
    host_filter_sort(&known);
    for (size_t i = 0; i < asked.names.count; i++) {
        if (!host_filter_has(&known, asked.names.items[i]))
            VECTOR_PUSH(&absent, asked.names.items[i]);
    }
    if (absent.count > 0) {
        char *list = hostlist_compress(absent.items, absent.count);

        if (reply_get(reply, "unknown") == NULL)
            reply_put(reply, "unknown", reply_array());
        add_unknown(reply_get(reply, "unknown"), "hosts", ABSENT, list);
        free(list);
    }
    free((void *)absent.items);
    free((void *)known.names.items);
    host_filter_free(&asked);
}

void selection_describe(const struct analysis_scope *scope, const struct request *request,
                        bool has_match, json_object *reply)
{
    request_put_partial(scope->store, scope->cluster, reply);

    json_object *unknown = reply_put(reply, "unknown", reply_array());
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (options[i].is_looked_up)
            find_unknown_words(scope, request, &options[i], has_match, unknown);
    }

    grid_hosts hosts = {0};
    if (request_text(request, "hosts") != NULL)
        grid_read_hosts(scope->store, scope->cluster, &hosts);
    selection_put_unknown_hosts(request, &hosts, reply);
    grid_free_hosts(&hosts);
}
