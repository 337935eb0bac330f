#include "query/simulate/sim_output.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include <librelp.h> /* needs size_t */

#include "lib/base/address.h"
#include "lib/base/descriptors.h"
#include "lib/base/memory.h"
#include "lib/record/line.h"

#define SYSLOG_HEADER "<134>gridlog: "
#define HEADER_BYTES (sizeof SYSLOG_HEADER - 1)
#define WINDOW 128
#define TIMEOUT_S 60
#define SPARE_DESCRIPTORS 16

struct sim_output {
    struct address centre;
    relpEngine_t *engine; /* NULL for standard output */
    VECTOR(relpClt_t *) clients;
    int64_t lines;
    bool has_failed;
    struct error error;
};

/* NOLINTNEXTLINE(readability-non-const-parameter): librelp's signature */
static void on_error(void *context, char *object, char *message, relpRetVal code)
{
    struct sim_output *outlet = context;

    (void)object;
    (void)code;
    if (!outlet->has_failed)
        error_set(&outlet->error, "the connection to %s failed: %s", outlet->centre.text, message);
    outlet->has_failed = true;
}

static bool connect_one(struct sim_output *outlet)
{
    relpClt_t *client = NULL;

    relpEngineCltConstruct(outlet->engine, &client);
    VECTOR_PUSH(&outlet->clients, memory_check(client));
    relpCltSetUsrPtr(client, outlet);
    relpCltSetWindowSize(client, WINDOW);
    relpCltSetTimeout(client, TIMEOUT_S);
    return relpCltConnect(client, AF_UNSPEC, (unsigned char *)outlet->centre.port,
                          (unsigned char *)outlet->centre.host) == RELP_RET_OK;
}

static bool connect_all(struct sim_output *outlet, size_t count, struct error *error)
{
    const size_t allowed = descriptors_raise_limit();

    if (count + SPARE_DESCRIPTORS > allowed)
        return error_set(error,
                         "%zu connections need more than the %zu open files that are allowed; "
                         "use --connections",
                         count, allowed);
    relpEngineConstruct(&outlet->engine);
    memory_check(outlet->engine);
    relpEngineSetDbgprint(outlet->engine, NULL);
    relpEngineSetOnErr(outlet->engine, on_error);
    relpEngineSetEnableCmd(outlet->engine, (unsigned char *)"syslog", eRelpCmdState_Required);
    while (outlet->clients.count < count) {
        if (!connect_one(outlet))
            return error_set(error, "%s does not take connection %zu of %zu for plain RELP",
                             outlet->centre.text, outlet->clients.count, count);
    }
    return true;
}

static void disconnect(struct sim_output *outlet)
{
    for (size_t i = 0; i < outlet->clients.count; i++)
        relpEngineCltDestruct(outlet->engine, &outlet->clients.items[i]);
    if (outlet->engine != NULL)
        relpEngineDestruct(&outlet->engine);
    free((void *)outlet->clients.items);
}

struct sim_output *sim_output_open(const char *centre, size_t connections, struct error *error)
{
    struct sim_output *outlet = memory_zeroed(1, sizeof *outlet);

    if (centre == NULL) {
        static char buffer[1 << 16];

        setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    } else if (!address_parse(&outlet->centre, centre, error) ||
               !connect_all(outlet, connections, error)) {
        disconnect(outlet);
        free(outlet);
        return NULL;
    }
    return outlet;
}

static void fail_to_write(struct sim_output *outlet)
{
    error_set(&outlet->error, "cannot write to standard output: %s", strerror(errno));
    outlet->has_failed = true;
}

void sim_output_put(struct sim_output *outlet, size_t sender, const struct record *record)
{
    char message[HEADER_BYTES + LINE_SIZE];
    char *line = mempcpy(message, SYSLOG_HEADER, HEADER_BYTES);
    const size_t length = line_format(line, record);

    if (outlet->has_failed)
        return;
    if (length == 0) {
        outlet->has_failed = true;
        error_set(&outlet->error, "a %s line is too long; use a shorter --cluster",
                  record->kind->name);
    } else if (outlet->engine == NULL) {
        line[length] = '\n';
        if (fwrite(line, length + 1, 1, stdout) != 1)
            fail_to_write(outlet);
    } else if (relpCltSendSyslog(outlet->clients.items[sender % outlet->clients.count],
                                 (unsigned char *)message, HEADER_BYTES + length) != RELP_RET_OK) {
        on_error(outlet, NULL, "the centre hung up or does not answer", RELP_RET_IO_ERR);
    }
    outlet->lines += !outlet->has_failed;
}

void sim_output_flush(struct sim_output *outlet)
{
    if (!outlet->has_failed && fflush(stdout) != 0)
        fail_to_write(outlet);
}

bool sim_output_has_failed(const struct sim_output *outlet)
{
    return outlet->has_failed;
}

bool sim_output_close(struct sim_output *outlet, int64_t *lines, struct error *error)
{
    sim_output_flush(outlet);
    disconnect(outlet);

    const bool is_whole = !outlet->has_failed;
    *lines = outlet->lines;
    *error = outlet->error;
    free(outlet);
    return is_whole;
}
