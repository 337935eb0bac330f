#include "lib/record/launchers.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"

/* How a launcher's command line goes on to the program. */
enum syntax {
    OPAQUE,
    SHELL,     /* -c 'PROGRAM ...' */
    WRAPPER,   /* [OPTION]... PROGRAM */
    ENV,       /* the same, with NAME=VALUE before it */
    OPERAND,   /* the same, with one word before it */
    CONTAINER, /* [OPTION]... exec [OPTION]... IMAGE PROGRAM */
};

#define MPI_VALUED \
    " -n -np --np -N -ppn -x -H --host -host --hostfile -hostfile -f --map-by --bind-to "
#define CONTAINER_PLAIN " --nv --rocm -e --cleanenv -c --contain -C --containall --no-home -q -s "
#define CONTAINER_VALUED " -B --bind --env --env-file -H --home --pwd -o --overlay -W --workdir "

/* In strcmp's order. Options have blanks around them. */
static const struct launcher {
    const char *name;
    enum syntax syntax;
    const char *plain;  /* the options that take no value */
    const char *valued; /* those whose value is the next word */
} launchers[] = {
    {"Apptainer", OPAQUE, NULL, NULL},
    {"Singularity", OPAQUE, NULL, NULL},
    {"apptainer", CONTAINER, CONTAINER_PLAIN, CONTAINER_VALUED},
    {"aprun", OPAQUE, NULL, NULL},
    {"bash", SHELL, NULL, NULL},
    {"catatonit", OPAQUE, NULL, NULL},
    {"ch-run", OPERAND, " -w --write --join ", " -b --bind -c --cd "},
    {"charmrun", OPAQUE, NULL, NULL},
    {"conmon", OPAQUE, NULL, NULL},
    {"crun", OPAQUE, NULL, NULL},
    {"csh", SHELL, NULL, NULL},
    {"dash", SHELL, NULL, NULL},
    {"docker", OPAQUE, NULL, NULL},
    {"enroot", OPAQUE, NULL, NULL},
    {"env", ENV, " -i ", " -u -C "},
    {"exec", WRAPPER, "", ""},
    {"fish", SHELL, NULL, NULL},
    {"fuse-overlayfs", OPAQUE, NULL, NULL},
    {"gridlog-task", OPAQUE, NULL, NULL},
    {"hydra_bstrap_pr", OPAQUE, NULL, NULL},
    {"hydra_pmi_proxy", OPAQUE, NULL, NULL},
    {"ibrun", WRAPPER, "", " -n -o "},
    {"ksh", SHELL, NULL, NULL},
    {"mpiexec", WRAPPER, " --oversubscribe ", MPI_VALUED},
    {"mpiexec.hydra", WRAPPER, "", MPI_VALUED},
    {"mpirun", WRAPPER, " --oversubscribe ", MPI_VALUED},
    {"mpirun_rsh", OPAQUE, NULL, NULL},
    {"nice", WRAPPER, "", " -n "},
    {"nohup", WRAPPER, "", ""},
    {"numactl", WRAPPER, " -l --localalloc ", " -m -N -C -i -p "},
    {"orted", OPAQUE, NULL, NULL},
    {"orterun", WRAPPER, " --oversubscribe ", MPI_VALUED},
    {"pmi_proxy", OPAQUE, NULL, NULL},
    {"podman", OPAQUE, NULL, NULL},
    {"podman-hpc", OPAQUE, NULL, NULL},
    {"prte", OPAQUE, NULL, NULL},
    {"prted", OPAQUE, NULL, NULL},
    {"prterun", WRAPPER, " --oversubscribe ", MPI_VALUED},
    {"runc", OPAQUE, NULL, NULL},
    {"salloc", OPAQUE, NULL, NULL},
    {"sarus", OPAQUE, NULL, NULL},
    {"sh", SHELL, NULL, NULL},
    {"shifter", WRAPPER, "", ""},
    {"singularity", CONTAINER, CONTAINER_PLAIN, CONTAINER_VALUED},
    {"slurm_script", OPAQUE, NULL, NULL},
    {"slurmstepd", OPAQUE, NULL, NULL},
    {"squashfuse", OPAQUE, NULL, NULL},
    {"squashfuse_ll", OPAQUE, NULL, NULL},
    {"srun", WRAPPER, " -l -u ", " -n -N -c "},
    {"ssh", OPAQUE, NULL, NULL},
    {"sshd", OPAQUE, NULL, NULL},
    {"starter", OPAQUE, NULL, NULL},
    {"starter-suid", OPAQUE, NULL, NULL},
    {"stdbuf", WRAPPER, " -oL -eL -o0 -e0 ", " -i -o -e "},
    {"taskset", OPERAND, " -c -a ", ""},
    {"tcsh", SHELL, NULL, NULL},
    {"time", WRAPPER, " -v -p --verbose ", " -f -o "},
    {"timeout", OPERAND, " --foreground --preserve-status ", " -k -s "},
    {"torchrun", OPAQUE, NULL, NULL},
    {"xargs", OPAQUE, NULL, NULL},
    {"zsh", SHELL, NULL, NULL},
};

#define SHELL_SYNTAX "'\"\\$`*?[{<>#"
#define MOST_WORDS 64
#define MOST_SCRIPT_BYTES 1024

static int compare_with_launcher(const void *name, const void *launcher)
{
    return strcmp(name, ((const struct launcher *)launcher)->name);
}

static const struct launcher *find_launcher(const char *name)
{
    return bsearch(name, launchers, COUNT_OF(launchers), sizeof *launchers, compare_with_launcher);
}

bool launchers_include(const char *command)
{
    const char *suffix = strrchr(command, '.');

    return find_launcher(command) != NULL ||
           (suffix != NULL && (strcmp(suffix, ".sh") == 0 || strcmp(suffix, ".bash") == 0));
}

bool launchers_prefer(const char *command, int64_t cpu_us, const char *other, int64_t other_cpu_us)
{
    const bool is_launcher = strcmp(command, other) != 0 && launchers_include(command);
    const bool is_other_launcher = strcmp(command, other) != 0 && launchers_include(other);

    return is_launcher != is_other_launcher ? is_other_launcher : cpu_us >= other_cpu_us;
}

static bool is_among(const char *word, const char *options)
{
    const size_t length = strlen(word);

    for (const char *at = options; (at = strstr(at, word)) != NULL; at++) {
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    }
    return false;
}

/* The first word from `next` on that is no option; `count` if an option is not known. */
static size_t skip_options(const struct launcher *launcher, char *const *words, size_t count,
                           size_t next)
{
    for (; next < count && *words[next] == '-'; next++) {
        if (strcmp(words[next], "--") == 0)
            return next + 1;
        if (is_among(words[next], launcher->valued))
            next++;
        else if (!is_among(words[next], launcher->plain) &&
                 (words[next][1] != '-' || strchr(words[next], '=') == NULL))
            return count;
    }
    return next;
}

/* Where the program is among the launcher's words; `count` or more if that is not known. */
static size_t skip_launcher(const struct launcher *launcher, char *const *words, size_t count)
{
    size_t next = launcher->plain != NULL ? skip_options(launcher, words, count, 1) : count;

    if (launcher->syntax == CONTAINER)
        next = next < count && strcmp(words[next], "exec") == 0
                   ? skip_options(launcher, words, count, next + 1)
                   : count;
    next += launcher->syntax == CONTAINER || launcher->syntax == OPERAND;
    next += next < count && strcmp(words[next], "--") == 0;
    while (launcher->syntax == ENV && next < count && strchr(words[next], '=') != NULL)
        next++;
    return next;
}

/* A script of one plain command is read as the arguments of `env`. Returns the count, or 0. */
static size_t split_script(char *const *words, size_t count, char *script, char *split[MOST_WORDS])
{
    size_t length = 0;
    char *rest = NULL;

    if (count < 3 || (strcmp(words[1], "-c") != 0 && strcmp(words[1], "-lc") != 0) ||
        strlen(words[2]) >= MOST_SCRIPT_BYTES || strpbrk(words[2], ";&|\n(") != NULL)
        return 0;
    stpcpy(stpcpy(script, "env "), words[2]);
    /* Only the words before the first quote, expansion or redirection are certain. */
    if (strpbrk(script, SHELL_SYNTAX) != NULL)
        *(char *)memrchr(script, ' ', strcspn(script, SHELL_SYNTAX)) = '\0';
    for (char *word = strtok_r(script, " \t", &rest); word != NULL && length < MOST_WORDS;
         word = strtok_r(NULL, " \t", &rest))
        split[length++] = word;
    return length;
}

static const char *without_folder(const char *word)
{
    return strrchr(word, '/') != NULL ? strrchr(word, '/') + 1 : word;
}

void launchers_name_program(char *const *words, size_t count, char name[COMMAND_NAME_MAX + 1])
{
    char script[sizeof "env " + MOST_SCRIPT_BYTES];
    char *split[MOST_WORDS];
    const char *program = without_folder(words[0]);
    bool is_in_script = false;

    for (const struct launcher *launcher; (launcher = find_launcher(program)) != NULL;) {
        if (launcher->syntax == SHELL && !is_in_script) {
            count = split_script(words, count, script, split);
            words = split;
            launcher = find_launcher("env");
            is_in_script = true;
        }

        const size_t next = skip_launcher(launcher, words, count);
        if (next >= count || *words[next] == '-' || strchr(words[next], '=') != NULL)
            break;
        words += next;
        count -= next;
        program = without_folder(words[0]);
    }
    *(char *)mempcpy(name, program, strnlen(program, COMMAND_NAME_MAX)) = '\0';
}
