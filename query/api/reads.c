#include "query/api/reads.h"

#include <string.h>

#include "lib/analysis/usage/applications.h"

const struct flag *reads_find_parameter(const struct api_read *read, const char *name)
{
    static const struct flag common[] = {
        {.name = "cluster", .value = "NAME"}, {.name = "now", .value = "TIME"}, {0}};
    const struct flag *const lists[] = {read->parameters, common};

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct flag *flag = lists[i]; flag != NULL && flag->name != NULL; flag++) {
            if (strcmp(flag->name, name) == 0)
                return flag;
        }
    }
    return NULL;
}

json_object *reads_answer(read_function *answer, struct store *store, struct request *request,
                          struct error *error)
{
    /* Taken after the snapshot has begun, so that no line in it was written later than now. */
    if (request_text(request, "now") == NULL)
        request->now = clock_wall_ms();

    /* Read each time, so that a server sees a change at once. */
    request->applications = applications_open(request->report->applications);

    json_object *reply = store != NULL ? answer(store, request, error) : NULL;
    if (store == NULL || !store_check(store, error)) {
        error->code = ERROR_STORE_FAILED;
        json_object_put(reply);
        reply = NULL;
    } else if (reply == NULL && error->code == ERROR_FAILED) {
        error->code = ERROR_BAD_REQUEST;
    }
    applications_close(request->applications);
    request->applications = NULL;
    store_close(store);
    return reply;
}
