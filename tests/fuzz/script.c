/* A batch script. Once rewritten it must read again, with the new values and the same commands. */
#include "query/cli/advise/script.h"

#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"

/* A value that was read must read the same when it has been written. */
static void check_value(const struct directive *directive)
{
    struct sbatch_request request = {0};
    struct sbatch_request again = {0};
    struct error error;

    if (!sbatch_read_option(&request, directive->option, &error))
        return;
    for (int name = SBATCH_NTASKS; name <= SBATCH_TIME; name++) {
        if (name == SBATCH_EXCLUSIVE || !(request.value[name] > 0 && request.value[name] < 1e9))
            continue;

        char *value = sbatch_write_value(&request, name);
        char *option = memory_printf("%s=%s", sbatch_names[name], value);
        REQUIRE(sbatch_read_option(&again, option, &error), option);
        REQUIRE(again.value[name] == request.value[name], option);
        free(option);
        free(value);
    }
}

static void check_rewrite(const struct script *script)
{
    const size_t last = script->component_ends.count - 1;
    edits all = {0};
    struct script again;
    struct error error;

    REQUIRE(rewrite_option(&all, script, 0, "ntasks", "3", &error) &&
                rewrite_option(&all, script, last, "gres", "gpu:a #1:2", &error) &&
                rewrite_option(&all, script, last, "mem-per-cpu", NULL, &error),
            error.message);
    free(rewrite_diff(&all, script, "a b"));

    char *text = rewrite_apply(&all, script);
    if (script_read(&again, text, strlen(text), &error)) {
        REQUIRE(strcmp(text + again.commands, script->text + script->commands) == 0, text);
        REQUIRE(strcmp(script_find(&again, 0, "ntasks")->option, "ntasks=3") == 0, text);
        REQUIRE(script_find(&again, last, "mem-per-cpu") == NULL, text);
    } else {
        fuzz_fail(error.message, text);
    }
    script_free(&again);
    rewrite_free(&all);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_copy((struct piece){(const char *)data, size});
    struct script script;
    struct error error;

    if (script_read(&script, text, size, &error)) {
        for (size_t i = 0; i < script.directives.count; i++)
            check_value(&script.directives.items[i]);
        script_scan_steps(&script, &(bool){false});
        check_rewrite(&script);
    }
    script_free(&script);
    free(text);
    return 0;
}
