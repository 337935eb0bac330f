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
    struct sim_output *output = context;

    (void)object;
    (void)code;
    if (!output->has_failed)
        error_set(&output->error, "the connection to %s failed: %s", output->centre.text, message);
    output->has_failed = true;
}

static bool connect_one(struct sim_output *output)
{
    relpClt_t *client = NULL;

    relpEngineCltConstruct(output->engine, &client);
    VECTOR_PUSH(&output->clients, memory_check(client));
    relpCltSetUsrPtr(client, output);
    relpCltSetWindowSize(client, WINDOW);
    relpCltSetTimeout(client, TIMEOUT_S);
    return relpCltConnect(client, AF_UNSPEC, (unsigned char *)output->centre.port,
                          (unsigned char *)output->centre.host) == RELP_RET_OK;
}

static bool connect_all(struct sim_output *output, size_t count, struct error *error)
{
    const size_t allowed = descriptors_raise_limit();

    if (count + SPARE_DESCRIPTORS > allowed)
        return error_set(error,
                         "%zu connections need more than the %zu open files that are allowed; "
                         "use --connections",
                         count, allowed);
    relpEngineConstruct(&output->engine);
    memory_check(output->engine);
    relpEngineSetDbgprint(output->engine, NULL);
    relpEngineSetOnErr(output->engine, on_error);
    relpEngineSetEnableCmd(output->engine, (unsigned char *)"syslog", eRelpCmdState_Required);
    while (output->clients.count < count) {
        if (!connect_one(output))
            return error_set(error, "%s does not take connection %zu of %zu for plain RELP",
                             output->centre.text, output->clients.count, count);
    }
    return true;
}

static void disconnect(struct sim_output *output)
{
    for (size_t i = 0; i < output->clients.count; i++)
        relpEngineCltDestruct(output->engine, &output->clients.items[i]);
    if (output->engine != NULL)
        relpEngineDestruct(&output->engine);
    free((void *)output->clients.items);
}

struct sim_output *sim_output_open(const char *centre, size_t connections, struct error *error)
{
    struct sim_output *output = memory_zeroed(1, sizeof *output);

    if (centre == NULL) {
        static char buffer[1 << 16];

        setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    } else if (!address_parse(&output->centre, centre, error) ||
               !connect_all(output, connections, error)) {
        disconnect(output);
        free(output);
        return NULL;
    }
    return output;
}

static void fail_to_write(struct sim_output *output)
{
    error_set(&output->error, "cannot write to standard output: %s", strerror(errno));
    output->has_failed = true;
}

void sim_output_put(struct sim_output *output, size_t sender, const struct record *record)
{
    char message[HEADER_BYTES + LINE_SIZE];
    char *line = mempcpy(message, SYSLOG_HEADER, HEADER_BYTES);
    const size_t length = line_format(line, record);

    if (output->has_failed)
        return;
    if (length == 0) {
        output->has_failed = true;
        error_set(&output->error, "a %s line is too long; use a shorter --cluster",
                  record->kind->name);
    } else if (output->engine == NULL) {
        line[length] = '\n';
        if (fwrite(line, length + 1, 1, stdout) != 1)
            fail_to_write(output);
    } else if (relpCltSendSyslog(output->clients.items[sender % output->clients.count],
                                 (unsigned char *)message, HEADER_BYTES + length) != RELP_RET_OK) {
        on_error(output, NULL, "the centre hung up or does not answer", RELP_RET_IO_ERR);
    }
    output->lines += !output->has_failed;
}

void sim_output_flush(struct sim_output *output)
{
    if (!output->has_failed && fflush(stdout) != 0)
        fail_to_write(output);
}

bool sim_output_has_failed(const struct sim_output *output)
{
    return output->has_failed;
}

bool sim_output_close(struct sim_output *output, int64_t *lines, struct error *error)
{
    sim_output_flush(output);
    disconnect(output);

    const bool is_whole = !output->has_failed;
    *lines = output->lines;
    *error = output->error;
    free(output);
    return is_whole;
}
