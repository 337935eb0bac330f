#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/record/launchers.h"

/* The words have | between them. */
static void assert_names(const char *line, const char *expected)
{
    char text[256];
    char *words[32];
    char name[COMMAND_NAME_MAX + 1];
    size_t count = 0;

    snprintf(text, sizeof text, "%s", line);
    for (char *rest = text; rest != NULL;)
        words[count++] = strsep(&rest, "|");
    launchers_name_program(words, count, name);
    assert_string_equal(name, expected);
}

static void the_program_is_found_behind_its_launchers(void **state)
{
    (void)state;
    assert_names("/opt/bin/gmx_mpi|mdrun", "gmx_mpi");
    assert_names("buoyantBoussinesqSimpleFoam", "buoyantBoussine");
    assert_names("env|-u|A|B=1|/usr/bin/time|-v|numactl|--membind=0|./lmp|-in|x", "lmp");
    assert_names("mpirun|-np|4|--bind-to|core|timeout|-s|INT|10m|vasp_std", "vasp_std");
    assert_names("apptainer|exec|--nv|-B|/data|image.sif|python3|train.py", "python3");
    assert_names("singularity|exec|a.sif|bash|-c|A=1 exec /bin/pw.x -i \"$1\" >out", "pw.x");
    assert_names("ch-run|image|--|wrf.exe", "wrf.exe");
}

static void no_argument_is_taken_for_a_program(void **state)
{
    (void)state;
    assert_names("mpirun|--unknown|secret|solver", "mpirun");
    assert_names("mpirun|-np", "mpirun");
    assert_names("apptainer|run|image.sif|secret", "apptainer");
    assert_names("apptainer|exec|image.sif", "apptainer");
    assert_names("bash|script|secret", "bash");
    assert_names("bash|-c|cd secret && solver", "bash");
    assert_names("bash|-c|KEY='a secret' solver", "bash");
    assert_names("bash|-c|$PROGRAM secret", "bash");
    assert_names("sh|-c|sh -c secret", "sh");
    assert_names("sh|-c|2>log solver", "sh");
    assert_names("sh|-c|", "sh");
}

/* A name that is out of order in the table would not be found. */
static void any_program_names_the_work_better_than_a_launcher(void **state)
{
    static const char *const launchers[] = {
        "Apptainer",     "apptainer",    "bash",  "ch-run",  "charmrun", "hydra_pmi_proxy",
        "mpiexec.hydra", "mpirun",       "orted", "prted",   "run.sh",   "sh",
        "singularity",   "slurm_script", "srun",  "starter", "time",     "zsh"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        assert_true(launchers_prefer("solver", 0, launchers[i], 100));
        assert_false(launchers_prefer(launchers[i], 100, "solver", 0));
    }
    assert_true(launchers_prefer("solver", 2, "tee", 1));
    assert_false(launchers_prefer("srun", 1, "bash", 2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_program_is_found_behind_its_launchers),
        cmocka_unit_test(no_argument_is_taken_for_a_program),
        cmocka_unit_test(any_program_names_the_work_better_than_a_launcher),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
