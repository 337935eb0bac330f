/* Finds what a script's srun and mpirun commands ask for, also those that no run has reached. */
#include <stdlib.h>
#include <string.h>

#include "query/cli/advise/script.h"

#define LAUNCHERS "srun,mpirun,mpiexec,mpiexec.hydra,orterun,prterun"
#define BLANKS " \t\r"
#define COMMAND_ENDS "\n;&|`"

#define SHAPE (1U << RESOURCE_NODES | 1U << RESOURCE_CPUS)

/* Options of srun that take no value, and are often last before the program. */
#define SWITCHES "-l,-u,-v,-K,--label,--unbuffered,--exact,--exclusive,--overlap,--oversubscribe"

/* The options, by the start of their names, whose amounts advice leaves as they are. */
static const struct {
    const char *start;
    unsigned kept;
} keeping[] = {
    {"--mem=", 1U << RESOURCE_MEMORY},
    {"--mem-per", 1U << RESOURCE_MEMORY},
    {"--gres=", 1U << RESOURCE_GPUS},
    {"--gpus", 1U << RESOURCE_GPUS},
    {"-G=", 1U << RESOURCE_GPUS},
    {"--cpus-per-gpu", 1U << RESOURCE_CPUS | 1U << RESOURCE_GPUS},
    {"--ntasks-per-gpu", SHAPE | 1U << RESOURCE_GPUS},
    {"--ntasks-per-socket", SHAPE},
    {"--nodelist", 1U << RESOURCE_NODES},
    {"-w=", 1U << RESOURCE_NODES},
    {"--relative", 1U << RESOURCE_NODES},
    {"-r=", 1U << RESOURCE_NODES},
    {"--map-by=ppr", SHAPE},
    {"--cpu-bind=ma", SHAPE}, /* map_cpu and mask_cpu */
};

/* The next word of the command without its quotes, or NULL at its end. Free it. */
static char *next_word(const char **at)
{
    while (*at += strspn(*at, BLANKS), **at == '\\' && ((*at)[1] == '\n' || (*at)[1] == '\r'))
        *at += 2 + ((*at)[1] == '\r' && (*at)[2] == '\n');
    if (**at == '#')
        *at += strcspn(*at, "\n");

    const size_t length = strcspn(*at, BLANKS COMMAND_ENDS);
    char *word = length > 0 ? memory_zeroed(length + 1, 1) : NULL;
    for (size_t i = 0, kept = 0; i < length; i++, ++*at) {
        if (**at != '"' && **at != '\'')
            word[kept++] = **at;
    }
    return word;
}

static bool is_launcher(const char *word, bool *is_srun)
{
    const char *name = word + strlen(word);

    while (name > word && strchr("/(=", name[-1]) == NULL)
        name--;
    *is_srun = strcmp(name, "srun") == 0;
    return sbatch_lists(LAUNCHERS, name);
}

/* A value from Slurm's variables follows the job. One from the script's own can be anything. */
static void note_option(struct script_steps *steps, const char *name, const char *value,
                        bool is_srun)
{
    char *option = memory_printf("%s=%s", name, value);
    const bool is_own_variable = strchr(value, '$') != NULL;
    const bool is_per_node =
        sbatch_lists("--ntasks-per-node,--tasks-per-node,-ppn,-npernode,--npernode", name) ||
        (!is_srun && strcmp(name, "-N") == 0);
    const double number = (double)strtol(value, NULL, 10);

    if (strstr(value, "SLURM_") != NULL) {
        free(option);
        return;
    }
    if (sbatch_lists("-n,-np,--np,--n,--ntasks", name) || (!is_srun && strcmp(name, "-c") == 0))
        steps->tasks = fmax(steps->tasks, number);
    else if (sbatch_lists("-c,--cpus-per-task", name))
        steps->task_cpus = fmax(steps->task_cpus, number);
    else if (is_srun && sbatch_lists("-N,--nodes", name))
        steps->nodes = fmax(steps->nodes, number);
    if (is_per_node)
        steps->node_tasks = fmax(steps->node_tasks, number);
    if (is_own_variable && sbatch_lists("-c,--cpus-per-task", name))
        steps->kept |= 1U << RESOURCE_CPUS;
    if (is_per_node || (is_own_variable && sbatch_lists("-N,--nodes", name)))
        steps->kept |= 1U << RESOURCE_NODES;
    if (strcasestr(value, ":pe=") != NULL)
        steps->kept |= 1U << RESOURCE_CPUS;
    for (size_t i = 0; i < COUNT_OF(keeping); i++) {
        if (strncmp(option, keeping[i].start, strlen(keeping[i].start)) == 0)
            steps->kept |= keeping[i].kept;
    }
    free(option);
}

/* Where an option's name ends in its word: -n4, --ntasks=4, and for mpirun -np. */
static size_t measure_name(const char *word, bool is_srun)
{
    return is_srun && word[1] != '-' && word[1] != '\0' ? 2 : strcspn(word, "=");
}

/*
 * Up to the program. A word after an unknown option is taken for its value, and mpirun's --mca has
 * two, so its program is the first path. Returns whether a variable may hold more options.
 */
static bool read_options(struct script_steps *steps, const char **at, bool is_srun)
{
    char *word = next_word(at);
    bool hides_options = false;

    while (word != NULL &&
           (*word == '-' || *word == '$' || (!is_srun && strchr(word, '/') == NULL))) {
        const size_t length = measure_name(word, is_srun);
        char *name = memory_check(strndup(word, length));
        char *next = next_word(at);

        hides_options |= *word == '$' && next != NULL;
        if (word[length] != '\0') {
            note_option(steps, name, word + length + (word[length] == '='), is_srun);
        } else if (*word == '-' && next != NULL && *next != '-' && !sbatch_lists(SWITCHES, word)) {
            note_option(steps, name, next, is_srun);
            free(next);
            next = next_word(at);
        }
        free(name);
        free(word);
        word = next;
    }
    free(word);
    return hides_options;
}

struct script_steps script_scan_steps(const struct script *script)
{
    struct script_steps steps = {0};
    bool hides_options = false;

    for (const char *at = script->text + script->commands; *at != '\0';) {
        char *word = next_word(&at);
        bool is_srun;

        if (word == NULL) {
            at += *at != '\0';
        } else if (is_launcher(word, &is_srun)) {
            steps.has_srun |= is_srun;
            hides_options |= read_options(&steps, &at, is_srun) && is_srun;
        }
        free(word);
    }
    steps.has_srun &= !hides_options;
    return steps;
}
