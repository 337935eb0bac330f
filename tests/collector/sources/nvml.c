/*
 * A stand-in for libnvidia-ml.so.1. Each call looks its answer up in the file that CARDS names,
 * among lines like `0.busy 75`. With -DOLD it lacks what an old driver does.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OK = 0, INVALID = 2, UNSUPPORTED = 3, NOT_FOUND = 6, TIMEOUT = 10, LOST = 15 };

#define NO_CARD NULL

/* From the 64th on, eight are the MIG devices of each card. */
static const char handles[128];

static long long look_up(const void *card, const char *key)
{
    FILE *file = fopen(getenv("CARDS"), "r");
    char wanted[64];
    char name[64];
    char value[32];
    long long found = -1;

    if (card != NO_CARD)
        snprintf(wanted, sizeof wanted, "%d.%s", (int)((const char *)card - handles), key);
    else
        snprintf(wanted, sizeof wanted, "%s", key);
    while (file != NULL && fscanf(file, "%63s %31s", name, value) == 2) {
        if (strcmp(name, wanted) == 0)
            found = strtoll(value, NULL, 10);
    }
    if (file != NULL)
        fclose(file);
    return found;
}

static int wide(const void *card, const char *key, unsigned long long *value)
{
    while (look_up(NO_CARD, "hangs") > 0)
        usleep(10000);
    if (look_up(card, "lost") > 0)
        return LOST;
    *value = (unsigned long long)look_up(card, key);
    return *value == UINT64_MAX ? UNSUPPORTED : OK;
}

static int narrow(const void *card, const char *key, unsigned *value)
{
    unsigned long long found = 0;
    const int status = wide(card, key, &found);

    *value = (unsigned)found;
    return status;
}

int nvmlInit_v2(void)
{
    while (look_up(NO_CARD, "starting") > 0)
        usleep(10000);
    return look_up(NO_CARD, "broken") > 0 ? INVALID : OK;
}

int nvmlShutdown(void)
{
    return OK;
}

const char *nvmlErrorString(int status)
{
    return status == LOST ? "GPU is lost" : "stand-in fault";
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    return narrow(NO_CARD, "count", count);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const void **card)
{
    *card = handles + index;
    return OK;
}

int nvmlDeviceGetUUID(const void *card, char *text, unsigned size)
{
    snprintf(text, size, "GPU-%lld", look_up(card, "minor"));
    return OK;
}

int nvmlDeviceGetName(const void *card, char *text, unsigned size)
{
    (void)card;
    snprintf(text, size, "Stand-in 80GB");
    return OK;
}

int nvmlDeviceGetMinorNumber(const void *card, unsigned *minor)
{
    return narrow(card, "minor", minor);
}

int nvmlDeviceGetUtilizationRates(const void *card, unsigned use[2])
{
    use[1] = 1;
    return narrow(card, "busy", &use[0]);
}

int nvmlDeviceGetMemoryInfo(const void *card, unsigned long long memory[3])
{
    const int status = wide(card, "total", &memory[0]);

    memory[1] = 1;
    memory[2] = (unsigned long long)look_up(card, "used") + 512;
    return status;
}

int nvmlDeviceGetPowerUsage(const void *card, unsigned *milliwatts)
{
    return narrow(card, "milliwatts", milliwatts);
}

int nvmlDeviceGetTemperature(const void *card, int sensor, unsigned *celsius)
{
    return sensor == 0 ? narrow(card, "celsius", celsius) : INVALID;
}

#ifndef OLD
int nvmlDeviceGetMemoryInfo_v2(const void *card, unsigned long long memory[5])
{
    unsigned version;

    memcpy(&version, memory, sizeof version);
    memory[2] = 512;
    memory[3] = 1;
    memory[4] = (unsigned long long)look_up(card, "used");
    return version == 0x02000028 ? wide(card, "total", &memory[1]) : INVALID;
}

int nvmlDeviceGetTotalEnergyConsumption(const void *card, unsigned long long *millijoules)
{
    return wide(card, "millijoules", millijoules);
}

int nvmlDeviceGetMigMode(const void *card, unsigned *current, unsigned *pending)
{
    *pending = 0;
    return narrow(card, "mig", current);
}

static long long look_up_nth(const void *card, const char *key, int number)
{
    char name[32];

    snprintf(name, sizeof name, "%s%d", key, number);
    return look_up(card, name);
}

struct process {
    unsigned pid;
    unsigned long long bytes;
    unsigned instances[2];
};

/* Those of the keys like `pid0`, with `bytes0` and `in0`. */
static int list(const void *card, const char *key, unsigned *count, struct process *processes)
{
    *count = 0;
    for (int i = 0; i < 3; i++) {
        if (look_up_nth(card, key, i) > 0)
            processes[(*count)++] = (struct process){look_up_nth(card, key, i),
                                                     look_up_nth(card, "bytes", i),
                                                     {look_up_nth(card, "in", i), 0}};
    }
    return OK;
}

int nvmlDeviceGetComputeRunningProcesses_v3(const void *card, unsigned *count, void *processes)
{
    return list(card, "pid", count, processes);
}

int nvmlDeviceGetMPSComputeRunningProcesses_v3(const void *card, unsigned *count, void *processes)
{
    return list(card, "client", count, processes);
}

/* A sample is eight words long. */
int nvmlDeviceGetProcessUtilization(const void *card, unsigned (*samples)[8], unsigned *count,
                                    unsigned long long since_us)
{
    *count = 0;
    for (int i = 0; i < 3 && since_us > 0; i++) {
        if (look_up_nth(card, "sm", i) > 0) {
            samples[*count][0] = look_up_nth(card, "pid", i);
            samples[(*count)++][4] = look_up_nth(card, "sm", i);
        }
    }
    return *count > 0 ? OK : NOT_FOUND;
}

int nvmlDeviceGetMaxMigDeviceCount(const void *card, unsigned *count)
{
    *count = look_up(card, "mig") > 0 ? 7 : 0;
    return OK;
}

int nvmlDeviceGetMigDeviceHandleByIndex(const char *card, unsigned index, const char **mig)
{
    *mig = handles + 64 + 8 * (card - handles) + index;
    return look_up(*mig, "instance") >= 0 ? OK : NOT_FOUND;
}

int nvmlDeviceGetGpuInstanceId(const void *mig, unsigned *id)
{
    return narrow(mig, "instance", id);
}

int nvmlGpmMigSampleGet(const void *card, unsigned instance, long long *sample)
{
    *sample = look_up_nth(card, "gpm", (int)instance);
    return *sample >= 0 ? OK : UNSUPPORTED;
}

int nvmlDeviceGetCurrentClocksEventReasons(const void *card, unsigned long long *reasons)
{
    return wide(card, "reasons", reasons);
}

int nvmlDeviceGetTotalEccErrors(const void *card, int type, int since, unsigned long long *count)
{
    return type == 1 && since == 0 ? wide(card, "ecc", count) : INVALID;
}

/* A value is ten words long. Each is that of the key like `field138`. */
int nvmlDeviceGetFieldValues(const void *card, int count, unsigned (*values)[10])
{
    for (int i = 0; i < count; i++) {
        const long long value = look_up_nth(card, "field", (int)values[i][0]);

        values[i][6] = 3;
        values[i][7] = value >= 0 && values[i][1] == UINT32_MAX ? OK : UNSUPPORTED;
        memcpy(&values[i][8], &value, sizeof value);
    }
    return OK;
}

/* The set counts the events that it has handed out. */
int nvmlEventSetCreate(int **set)
{
    *set = calloc(1, sizeof **set);
    return OK;
}

int nvmlEventSetFree(int *set)
{
    free(set);
    return OK;
}

int nvmlDeviceRegisterEvents(const void *card, unsigned long long types, int *set)
{
    return card != NULL && types == 8 && set != NULL ? OK : INVALID;
}

/* The keys like `xid0` are the events of the last card. */
int nvmlEventSetWait_v2(int *set, unsigned long long event[4], unsigned timeout_ms)
{
    const long long xid = look_up_nth(NO_CARD, "xid", *set);

    event[0] = (uintptr_t)(handles + look_up(NO_CARD, "count") - 1);
    event[1] = 8;
    event[2] = (unsigned long long)xid;
    *set += xid > 0;
    return timeout_ms > 0 ? INVALID : xid > 0 ? OK : TIMEOUT;
}

int nvmlGpmQueryDeviceSupport(const void *card, unsigned support[2])
{
    support[1] = look_up(card, "gpm") >= 0;
    return support[0] == 1 ? OK : INVALID;
}

int nvmlGpmSampleAlloc(void **sample)
{
    *sample = calloc(1, sizeof(long long));
    return OK;
}

int nvmlGpmSampleFree(void *sample)
{
    free(sample);
    return OK;
}

int nvmlGpmSampleGet(const void *card, unsigned long long *sample)
{
    return wide(card, "gpm", sample);
}

struct query {
    unsigned version;
    unsigned count;
    const long long *samples[2];
    struct {
        unsigned id;
        int status;
        double value;
        char *texts[3];
    } metrics[333];
};

/* Each metric is the rise of `gpm`, and its own id in hundredths. There is no tensor unit. */
int nvmlGpmMetricsGet(struct query *query)
{
    for (unsigned i = 0; i < query->count; i++) {
        query->metrics[i].status = query->metrics[i].id == 5 ? UNSUPPORTED : OK;
        query->metrics[i].value =
            (double)(*query->samples[1] - *query->samples[0]) + query->metrics[i].id / 100.0;
    }
    return query->version == 1 ? OK : INVALID;
}
#endif
