/* Finds what a script's srun and mpirun commands ask for, also those that no run has reached. */
#include <stdlib.h>
#include <string.h>

#include "query/cli/advise/script.h"

#define LAUNCHERS "srun,mpirun,mpiexec,mpiexec.hydra,orterun,prterun"
#define MENTIONING "echo,printf,which,type"
#define BLANKS " \t\r"
#define COMMAND_ENDS "\n;&|`"

/* Quotes and brackets that stay open for longer do not hold a word together. */
#define LONGEST_VALUE 256

#define SHAPE (1U << RESOURCE_NODES | 1U << RESOURCE_CPUS)
#define TASK_OPTIONS "-n,-np,--np,--n,--ntasks"

/* Options of srun that take no value, and are often last before the program. */
#define SWITCHES "-l,-u,-v,-K,--label,--unbuffered,--exact,--exclusive,--overlap,--oversubscribe"

/* Options of mpirun that take a name and a value. */
#define TWO_VALUES "--mca,-mca,--gmca,-gmca,--prtemca,--pmixmca,-genv,-env"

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
    {"--tres-per-task", 1U << RESOURCE_CPUS | 1U << RESOURCE_GPUS},
    {"--nodelist", 1U << RESOURCE_NODES},
    {"-w=", 1U << RESOURCE_NODES},
    {"--relative", 1U << RESOURCE_NODES},
    {"-r=", 1U << RESOURCE_NODES},
    {"--map-by=ppr", SHAPE},
    {"--cpu-bind=ma", SHAPE}, /* map_cpu and mask_cpu */
};

/* The variables that srun takes for options. */
static const struct {
    const char *start;
    const char *option;
} settings[] = {
    {"SRUN_CPUS_PER_TASK=", "-c"},    {"SLURM_CPUS_PER_TASK=", "-c"},
    {"SLURM_NTASKS=", "-n"},          {"SLURM_NPROCS=", "-n"},
    {"SLURM_MEM_PER_NODE=", "--mem"}, {"SLURM_MEM_PER_CPU=", "--mem-per-cpu"},
};

struct scan {
    struct script_steps steps;
    bool hides_options[2]; /* a variable may hold some: of mpirun, and of srun */
    bool takes_all_tasks;

    /* Of the command that is being read. */
    bool is_srun;
    double tasks; /* of all its programs; NAN until it names some */
};

/* With what its quotes and brackets hold, as in "a b" and $((n * 2)). */
static size_t measure_value(const char *at)
{
    char quote = '\0';
    int depth = 0;

    for (size_t i = 0; i < LONGEST_VALUE; i++) {
        if (quote == '\0' && depth == 0 && strchr(BLANKS "\n;&|", at[i]) != NULL)
            return i;
        if (at[i] == '\n' || at[i] == '\0')
            break;
        if (quote != '\0' ? at[i] == quote : strchr("\"'`", at[i]) != NULL)
            quote = (char)(quote != '\0' ? '\0' : at[i]);
        else if (quote == '\0')
            depth += (at[i] == '(') - (at[i] == ')' && depth > 0);
    }
    return strcspn(at, BLANKS COMMAND_ENDS);
}

/*
 * The next word of the command without its quotes, or NULL at its end. Free it. Only an argument
 * is kept whole, since other quotes may hold a command.
 */
static char *next_word(const char **at, bool is_argument)
{
    while (*at += strspn(*at, BLANKS), **at == '\\' && ((*at)[1] == '\n' || (*at)[1] == '\r'))
        *at += 2 + ((*at)[1] == '\r' && (*at)[2] == '\n');
    if (**at == '#')
        *at += strcspn(*at, "\n");

    const size_t length = is_argument ? measure_value(*at) : strcspn(*at, BLANKS COMMAND_ENDS);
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

/* Slurm does not see mpirun's ranks, nor what a variable of the script's own is made from. */
static void note_tasks(struct scan *scan, const char *value)
{
    const bool is_variable = strpbrk(value, "$`") != NULL;

    scan->tasks = fmax(scan->tasks, 0) + (double)strtol(value, NULL, 10);
    scan->steps.tasks = fmax(scan->steps.tasks, scan->tasks);
    if (is_variable && strstr(value, "NODES") != NULL)
        scan->steps.kept |= 1U << RESOURCE_NODES;
    else if (is_variable && !(scan->is_srun && strstr(value, "SLURM_") != NULL))
        scan->takes_all_tasks = true;
}

/* A value from Slurm's variables follows the job. One from the script's own can be anything. */
static void note_option(struct scan *scan, const char *name, const char *value)
{
    struct script_steps *steps = &scan->steps;
    const bool is_srun = scan->is_srun;
    const bool is_own_variable = strpbrk(value, "$`") != NULL;
    const bool is_per_node =
        sbatch_lists("--ntasks-per-node,--tasks-per-node,-ppn,-npernode,--npernode", name) ||
        (!is_srun && strcmp(name, "-N") == 0);
    const bool is_tasks = sbatch_lists(TASK_OPTIONS, name) || (!is_srun && strcmp(name, "-c") == 0);
    const double number = (double)strtol(value, NULL, 10);

    if (is_tasks)
        note_tasks(scan, value);
    if (is_tasks || strstr(value, "SLURM_") != NULL)
        return;

    char *option = memory_printf("%s=%s", name, value);
    if (is_per_node && !is_own_variable)
        scan->tasks = fmax(scan->tasks, 0);
    if (sbatch_lists("-c,--cpus-per-task", name))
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

/* Up to the program. A word after an unknown option is taken for its value. */
static void read_options(struct scan *scan, const char **at)
{
    char *word = next_word(at, true);

    while (word != NULL && (*word == '-' || *word == '$' ||
                            (!scan->is_srun && strchr(word, '/') == NULL && *word != ':'))) {
        const size_t length = measure_name(word, scan->is_srun);
        char *name = memory_check(strndup(word, length));
        char *next = next_word(at, true);
        int values = sbatch_lists(TWO_VALUES, word) ? 2 : 1;

        scan->hides_options[scan->is_srun] |= *word == '$' && next != NULL;
        if (word[length] != '\0') {
            note_option(scan, name, word + length + (word[length] == '='));
        } else if (*word == '-' && !sbatch_lists(SWITCHES, word)) {
            for (; values > 0 && next != NULL && *next != '-'; values--) {
                note_option(scan, name, next);
                free(next);
                next = next_word(at, true);
            }
        }
        free(name);
        free(word);
        word = next;
    }
    if (word != NULL && strcmp(word, ":") == 0)
        --*at;
    free(word);
}

static void note_setting(struct scan *scan, const char *word)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (strncmp(word, settings[i].start, strlen(settings[i].start)) != 0)
            continue;
        scan->is_srun = true;
        scan->tasks = NAN;
        note_option(scan, settings[i].option, word + strlen(settings[i].start));
    }
}

/* A colon begins another program of the same launch. Without a count, mpirun fills every slot. */
static void read_command(struct scan *scan, const char **at)
{
    bool is_launch = false;
    bool is_mention = false;
    bool is_srun;

    for (char *word; (word = next_word(at, false)) != NULL; free(word)) {
        is_mention |= sbatch_lists(MENTIONING, word);
        if (is_launcher(word, &is_srun)) {
            is_launch = true;
            scan->is_srun = is_srun;
            scan->tasks = NAN;
            scan->steps.has_srun |= is_srun && !is_mention;
            read_options(scan, at);
            scan->takes_all_tasks |= !is_srun && isnan(scan->tasks);
        } else if (is_launch && strcmp(word, ":") == 0) {
            read_options(scan, at);
        } else if (!is_launch) {
            note_setting(scan, word);
        }
    }
}

/* Any variable that begins with an option, as in FLAGS="--mem=1G", may be the launcher's. */
static void read_variables(struct scan *scan, const char *at, bool is_srun)
{
    while ((at = strchr(at, '=')) != NULL) {
        at += 1 + strspn(at + 1, "(\"' ");
        scan->is_srun = is_srun;
        scan->tasks = NAN;
        if (*at == '-')
            read_options(scan, &at);
    }
}

struct script_steps script_scan_steps(const struct script *script, bool *takes_all_tasks)
{
    const char *commands = script->text + script->commands;
    struct scan scan = {.steps.kept = script_scan_reliance(script)};

    for (const char *at = commands; *at != '\0'; at += *at != '\0')
        read_command(&scan, &at);
    for (int is_srun = 0; is_srun < 2; is_srun++) {
        if (scan.hides_options[is_srun])
            read_variables(&scan, commands, is_srun);
    }
    scan.steps.has_srun &= !scan.hides_options[true];
    *takes_all_tasks = scan.takes_all_tasks;
    return scan.steps;
}
