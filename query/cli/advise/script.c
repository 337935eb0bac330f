#include "query/cli/advise/script.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t\r\v\f"

/* Far more than any script has, and few enough to compare each with each. */
#define MOST_WORDS 1000

enum takes { TAKES_NOTHING, TAKES_VALUE, TAKES_ATTACHED };

/* The options of Slurm 22.05 to 26.05: = needs a value, ? may have one attached, /X is its letter.
 */
/* clang-format off */
static const char *const known_options[] = {
    "account=/A", "acctg-freq=", "array=/a", "batch=", "bb=", "bbf=", "begin=/b", "chdir=/D",
    "cluster=", "cluster-constraint=", "clusters=/M", "comment=", "consolidate-segments",
    "constraint=/C", "container=", "container-id=", "context=", "contiguous", "core-spec=/S",
    "cores-per-socket=", "cpu-freq=", "cpus-per-gpu=", "cpus-per-task=/c", "deadline=",
    "delay-boot=", "dependency=/d", "distribution=/m", "error=/e", "exclude=/x", "exclusive?",
    "export=", "export-file=", "external", "extra=", "extra-node-info=/B", "get-user-env?", "gid=",
    "gpu-bind=", "gpu-freq=", "gpus=/G", "gpus-per-node=", "gpus-per-socket=", "gpus-per-task=",
    "gres=", "gres-flags=", "help/h", "hint=", "hold/H", "ignore-pbs", "input=/i", "job-name=/J",
    "kill-on-invalid-dep=", "licenses=/L", "mail-type=", "mail-user=", "mcs-label=", "mem=",
    "mem-bind=", "mem-per-cpu=", "mem-per-gpu=", "mem-update=", "mincpus=", "network=", "nice?",
    "no-kill?/k", "no-requeue", "nodefile=/F", "nodelist=/w", "nodes=/N", "ntasks=/n",
    "ntasks-per-core=", "ntasks-per-gpu=", "ntasks-per-node=", "ntasks-per-socket=",
    "ntasks-per-tres=", "oom-kill-step?", "open-mode=", "output=/o", "overcommit/O",
    "oversubscribe/s", "parsable", "partition=/p", "power=", "prefer=", "priority=", "profile=",
    "propagate?", "qos=/q", "quiet/Q", "reboot", "requeue?", "reservation=", "resources=",
    "resv-ports?", "runtime=", "segment=", "signal=", "sockets-per-node=", "spread-job",
    "spread-segments", "stepmgr", "switches=", "tasks-per-node=", "test-only", "thread-spec=",
    "threads-per-core=", "time=/t", "time-min=", "tmp=", "tres-bind=", "tres-per-task=", "uid=",
    "usage", "use-min-nodes", "verbose/v", "version/V", "wait/W", "wait-all-nodes=", "wckey=",
    "wrap=",
};
/* clang-format on */

/* sbatch carries these over from one component of a heterogeneous job to the next. */
#define INHERITED "exclude,job-name,mem,signal,time,time-min"

struct word {
    char *text;
    struct span span;
    size_t line;
    size_t component;
};

typedef VECTOR(struct word) words;

static bool is_blank(char letter)
{
    return letter != '\0' && strchr(BLANKS, letter) != NULL;
}

static bool is_separator(const char *text)
{
    const size_t length = strcspn(text, BLANKS "\n");

    return (length == 6 && strncasecmp(text, "hetjob", 6) == 0) ||
           (length == 7 && strncasecmp(text, "packjob", 7) == 0);
}

/* Takes out quotes and backslashes. Returns the word's end; *quote is left set if it is open. */
static const char *take_word(const char *at, char *text, char *quote)
{
    for (*quote = '\0'; *at != '\n' && *at != '\0'; at++) {
        if (*quote == '\0' && (is_blank(*at) || *at == '#'))
            break;
        if (*at == '\\') {
            if (at[1] == ' ' || (at[1] != '\n' && at[1] != '\0' && (*quote || !is_blank(at[1]))))
                *text++ = *++at;
        } else if (*quote != '\0' ? *at == *quote : *at == '"' || *at == '\'') {
            *quote = (char)(*quote != '\0' ? '\0' : *at);
        } else {
            *text++ = *at;
        }
    }
    *text = '\0';
    return at;
}

/* As in sbatch, an empty word or a separator ends the line. */
static bool split_line(const struct script *script, const char *at, size_t line, words *all,
                       struct error *error)
{
    const char *const start = at;
    char *text = memory_zeroed(strcspn(at, "\n") + 1, 1);
    char quote = '\0';

    while (at += strspn(at, BLANKS), !is_separator(at) && all->count <= MOST_WORDS) {
        const char *end = take_word(at, text, &quote);

        if (*text == '\0' || quote != '\0')
            break;
        VECTOR_PUSH(all, (struct word){memory_copy_text(text),
                                       {(size_t)(at - script->text), (size_t)(end - script->text)},
                                       line,
                                       script->component_ends.count - 1});
        at = end;
    }
    free(text);
    if (all->count > MOST_WORDS)
        return error_set(error, "line %zu: its #SBATCH lines have over %d words", line, MOST_WORDS);
    if (at > start && is_separator(at))
        return error_set(error, "line %zu: hetjob needs an #SBATCH line of its own", line);
    return quote == '\0' || error_set(error, "line %zu: a %c is not closed", line, quote);
}

static bool read_words(struct script *script, words *all, struct error *error)
{
    const char *at = script->text;

    VECTOR_PUSH(&script->component_ends, strcspn(at, "\n") + (strchr(at, '\n') != NULL));
    for (size_t line = 1; *at != '\0' && strchr("#\n", at[strspn(at, BLANKS)]) != NULL; line++) {
        const size_t mark = strncmp(at, "#SBATCH", 7) == 0  ? 7
                            : strncmp(at, "#SLURM", 6) == 0 ? 6
                                                            : 0;
        const char *rest = at + mark + strspn(at + mark, BLANKS);

        at += strcspn(at, "\n");
        at += *at == '\n';
        if (mark == 0)
            continue;
        if (is_separator(rest))
            VECTOR_PUSH(&script->component_ends, 0);
        if (script->component_ends.count > SCRIPT_MOST_COMPONENTS)
            return error_set(error, "line %zu: a job has at most %d components", line,
                             SCRIPT_MOST_COMPONENTS);
        script->component_ends.items[script->component_ends.count - 1] =
            (size_t)(at - script->text);
        if (!split_line(script, rest, line, all, error))
            return false;
    }
    script->commands = (size_t)(at - script->text);
    return true;
}

static size_t name_length(const char *known)
{
    return strcspn(known, "=?/");
}

static enum takes find_takes(const char *known)
{
    const char mark = known[name_length(known)];

    return mark == '=' ? TAKES_VALUE : mark == '?' ? TAKES_ATTACHED : TAKES_NOTHING;
}

/* The option that a name or its start stands for. NULL for one of a plugin or a newer Slurm. */
static bool find_long(const struct word *word, const char **known, struct error *error)
{
    const char *name = word->text + 2;
    const size_t length = strcspn(name, "=");
    size_t count = 0;
    bool matters = false;

    for (size_t i = 0; i < COUNT_OF(known_options); i++) {
        if (strncmp(known_options[i], name, length) != 0 || name_length(known_options[i]) < length)
            continue;
        *known = known_options[i];
        if (name_length(*known) == length)
            return true;
        matters |= sbatch_matters(*known);
        count++;
    }
    *known = count == 1 ? *known : NULL;
    return count <= 1 || !matters ||
           error_set(error, "line %zu: --%.*s is the start of several options; write it out",
                     word->line, (int)length, name);
}

/* Passes over the letters that take no value, as in -Hn4. Sets *rest to what follows the last. */
static const char *find_short(const char *letters, const char **rest)
{
    for (size_t i = 0; i < COUNT_OF(known_options); i++) {
        const char *slash = strchr(known_options[i], '/');

        if (slash == NULL || slash[1] != *letters)
            continue;
        *rest = letters + 1;
        if (find_takes(known_options[i]) != TAKES_NOTHING || **rest == '\0' || *letters == 'O')
            return known_options[i];
        letters++;
        i = (size_t)-1;
    }
    return NULL;
}

static void add_directive(struct script *script, const char *known, const struct word *word,
                          const struct word *value_word, const char *value)
{
    const bool is_alias = strcmp(known, "tasks-per-node=") == 0;
    char *name = memory_printf("%s%.*s", is_alias ? "n" : "", (int)name_length(known), known);

    VECTOR_PUSH(&script->directives,
                (struct directive){
                    .name = name,
                    .option = memory_printf("%s%s%s", name, value != NULL ? "=" : "",
                                            value != NULL ? value : ""),
                    .lead = memory_check(strndup(
                        value_word->text, value != NULL ? (size_t)(value - value_word->text) : 0)),
                    .word = word->span,
                    .value_word = value_word->span,
                    .line = word->line,
                    .component = word->component});
}

/* Reads the option at *at, and moves past it. Its value may be on the next line. */
static bool read_directive(struct script *script, const words *all, size_t *at, struct error *error)
{
    const struct word *word = &all->items[(*at)++];
    const struct word *next =
        *at < all->count && word[1].component == word->component ? &word[1] : NULL;
    const char *known = NULL;
    const char *value = NULL;

    if (word->text[0] != '-' || strcmp(word->text, "-") == 0 || strcmp(word->text, "--") == 0)
        return error_set(error, "line %zu: '%.80s' is not an option; a comment begins with #",
                         word->line, word->text);
    if (word->text[1] == '-') {
        if (!find_long(word, &known, error))
            return false;
        value = strchr(word->text, '=') != NULL ? strchr(word->text, '=') + 1 : NULL;
    } else {
        if ((known = find_short(word->text + 1, &value)) == NULL)
            return error_set(error, "line %zu: sbatch has no option %.80s", word->line, word->text);
        /* -O takes no value, but advice must know of it, so the letters after it are read anew. */
        if (find_takes(known) == TAKES_NOTHING && *value != '\0') {
            add_directive(script, known, word, word, NULL);
            known = find_short(value, &value);
        }
        value = known != NULL && *value != '\0' ? value : NULL;
    }
    if (known == NULL) {
        *at += value == NULL && next != NULL && next->text[0] != '-';
    } else if (value != NULL || find_takes(known) != TAKES_VALUE) {
        add_directive(script, known, word, word, value);
    } else if (next != NULL) {
        add_directive(script, known, word, next, next->text);
        ++*at;
    } else {
        return error_set(error, "line %zu: %.80s needs a value", word->line, word->text);
    }
    return true;
}

static bool check_text(const char *text, size_t length, struct error *error)
{
    if (length > SCRIPT_MOST_BYTES)
        return error_set(error, "it is longer than the 4 MiB that Slurm takes of a script");
    if (strlen(text) < length)
        return error_set(error, "it has a null byte, so sbatch would refuse it; save it as UTF-8");
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
        return error_set(error, "it begins with a byte order mark, so sbatch would refuse it; save "
                                "it without one");
    if (strchr(text, '\n') == NULL && strchr(text, '\r') != NULL)
        return error_set(error, "its lines end in carriage returns, so sbatch sees only one; save "
                                "it with Unix line breaks");
    return strncmp(text, "#!", 2) == 0 ||
           error_set(error, "its first line does not begin with #!, so sbatch would refuse it");
}

bool script_read(struct script *script, const char *text, size_t length, struct error *error)
{
    words all = {0};

    *script = (struct script){.text = text, .length = length};

    bool is_read = check_text(text, length, error) && read_words(script, &all, error);
    for (size_t at = 0; is_read && at < all.count;)
        is_read = read_directive(script, &all, &at, error);
    for (size_t i = 0; i < all.count; i++)
        free(all.items[i].text);
    free(all.items);
    if (is_read && script_find(script, 0, "ignore-pbs") == NULL &&
        (memmem(text, script->commands, "\n#PBS", 5) != NULL ||
         memmem(text, script->commands, "\n#BSUB", 6) != NULL))
        return error_set(error, "sbatch also reads its #PBS or #BSUB lines, which gridlog does "
                                "not; remove them, or add #SBATCH --ignore-pbs");
    return is_read;
}

void script_free(struct script *script)
{
    for (size_t i = 0; i < script->directives.count; i++) {
        free((void *)script->directives.items[i].name);
        free(script->directives.items[i].option);
        free(script->directives.items[i].lead);
    }
    free(script->directives.items);
    free(script->component_ends.items);
}

const struct directive *script_find(const struct script *script, size_t component, const char *name)
{
    for (size_t i = script->directives.count; i-- > 0;) {
        const struct directive *each = &script->directives.items[i];

        if (strcmp(each->name, name) == 0 &&
            (each->component == component ||
             (each->component < component && sbatch_lists(INHERITED, name))))
            return each;
    }
    return NULL;
}
