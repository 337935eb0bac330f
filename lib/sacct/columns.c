#include "lib/sacct/columns.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "lib/base/memory.h"
#include "lib/sacct/cells.h"
#include "lib/sacct/tres.h"

enum shape { SHAPE_TEXT, SHAPE_ID, SHAPE_STATE, SHAPE_TIME, SHAPE_AMOUNT, SHAPE_TRES };

static const struct {
    enum shape shape;
    const char *names[3];
} columns[COLUMN_COUNT] = {
    [COLUMN_JOB_ID] = {SHAPE_ID, {"JobID"}},
    [COLUMN_JOB_ID_RAW] = {SHAPE_ID, {"JobIDRaw"}},
    [COLUMN_CLUSTER] = {SHAPE_TEXT, {"Cluster"}},
    [COLUMN_NAME] = {SHAPE_TEXT, {"JobName"}},
    [COLUMN_USER] = {SHAPE_TEXT, {"User"}},
    [COLUMN_UID] = {SHAPE_AMOUNT, {"UID"}},
    [COLUMN_ACCOUNT] = {SHAPE_TEXT, {"Account"}},
    [COLUMN_PARTITION] = {SHAPE_TEXT, {"Partition"}},
    [COLUMN_QOS] = {SHAPE_TEXT, {"QOS"}},
    [COLUMN_STATE] = {SHAPE_STATE, {"State"}},
    [COLUMN_REASON] = {SHAPE_TEXT, {"Reason"}},
    [COLUMN_PRIORITY] = {SHAPE_AMOUNT, {"Priority"}},
    [COLUMN_RESTARTS] = {SHAPE_AMOUNT, {"Restarts"}},
    [COLUMN_SUBMIT] = {SHAPE_TIME, {"Submit"}},
    [COLUMN_ELIGIBLE] = {SHAPE_TIME, {"Eligible"}},
    [COLUMN_START] = {SHAPE_TIME, {"Start"}},
    [COLUMN_END] = {SHAPE_TIME, {"End"}},
    [COLUMN_ELAPSED] = {SHAPE_AMOUNT, {"Elapsed"}},
    [COLUMN_ELAPSED_RAW] = {SHAPE_AMOUNT, {"ElapsedRaw"}},
    [COLUMN_SUSPENDED] = {SHAPE_AMOUNT, {"Suspended"}},
    [COLUMN_TIME_LIMIT] = {SHAPE_TEXT, {"Timelimit"}},
    [COLUMN_TIME_LIMIT_RAW] = {SHAPE_TEXT, {"TimelimitRaw"}},
    [COLUMN_EXIT_CODE] = {SHAPE_AMOUNT, {"ExitCode"}},
    [COLUMN_REQ_TRES] = {SHAPE_TRES, {"ReqTRES"}},
    [COLUMN_REQ_NODES] = {SHAPE_AMOUNT, {"ReqNodes"}},
    [COLUMN_REQ_CPUS] = {SHAPE_AMOUNT, {"ReqCPUS"}},
    [COLUMN_REQ_MEM] = {SHAPE_AMOUNT, {"ReqMem"}},
    [COLUMN_ALLOC_TRES] = {SHAPE_TRES, {"AllocTRES"}},
    [COLUMN_NODES] = {SHAPE_AMOUNT, {"NNodes", "AllocNodes"}},
    [COLUMN_CPUS] = {SHAPE_AMOUNT, {"NCPUS", "AllocCPUS"}},
    [COLUMN_NODE_LIST] = {SHAPE_TEXT, {"NodeList"}},
    [COLUMN_USER_CPU] = {SHAPE_AMOUNT, {"UserCPU"}},
    [COLUMN_SYSTEM_CPU] = {SHAPE_AMOUNT, {"SystemCPU"}},
    [COLUMN_TOTAL_CPU] = {SHAPE_AMOUNT, {"TotalCPU"}},
    [COLUMN_MAX_RSS] = {SHAPE_AMOUNT, {"MaxRSS"}},
    [COLUMN_AVE_RSS] = {SHAPE_AMOUNT, {"AveRSS"}},
    [COLUMN_TASKS] = {SHAPE_AMOUNT, {"NTasks"}},
    [COLUMN_USAGE] = {SHAPE_TEXT, {"TRESUsageInTot"}},
};

static const char *const other_texts[] = {
    "AdminComment", "Comment",    "Container",     "Extra", "StdErr",  "StdIn",
    "StdOut",       "SubmitLine", "SystemComment", "WCKey", "WorkDir",
};

enum column column_find(const char *heading)
{
    char name[32];
    size_t length = 0;

    for (; *heading != '\0' && length + 1 < sizeof name; heading++) {
        if (isalnum((unsigned char)*heading))
            name[length++] = *heading;
    }
    name[length] = '\0';
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        for (const char *const *known = columns[column].names; *known != NULL; known++) {
            if (strcasecmp(name, *known) == 0)
                return column;
        }
    }
    if (strcasecmp(name, "Constraints") == 0 || strcasecmp(name, "Licenses") == 0)
        return COLUMN_ALTERNATIVES;
    for (size_t i = 0; i < COUNT_OF(other_texts); i++) {
        if (strcasecmp(name, other_texts[i]) == 0)
            return COLUMN_OTHER_TEXT;
    }
    return length > 0 ? COLUMN_OTHER : COLUMN_UNNAMED;
}

const char *column_name(enum column column)
{
    return columns[column].names[0];
}

bool column_is_free_text(enum column column)
{
    return column == COLUMN_NAME || column == COLUMN_ALTERNATIVES || column == COLUMN_OTHER_TEXT;
}

bool column_could_hold(enum column column, const char *cell)
{
    const bool is_numeric = isdigit((unsigned char)*cell);
    struct tres tres;

    if (column == COLUMN_UNNAMED)
        return *cell == '\0';
    switch (column < COLUMN_COUNT ? columns[column].shape : SHAPE_TEXT) {
    case SHAPE_ID:
        return is_numeric;
    case SHAPE_STATE:
        return cell_state(cell) != NULL;
    case SHAPE_TIME:
        return (*cell != '\0' && cell_is_void(cell)) ||
               (strlen(cell) > 8 && strpbrk(cell, "0123456789") != NULL);
    case SHAPE_AMOUNT:
        return is_numeric || cell_is_void(cell);
    case SHAPE_TRES:
        return tres_parse(cell, &tres);
    default:
        return true;
    }
}
