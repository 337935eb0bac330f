/* Finds the resources whose present amount a script's commands rely on, whatever they used. */
#include <stdlib.h>
#include <string.h>

#include "query/cli/advise/script.h"

#define CPUS (1U << RESOURCE_CPUS)
#define NODES (1U << RESOURCE_NODES)
#define GPUS (1U << RESOURCE_GPUS)

/* Half of a size, or one less, would shrink again with the job, or come to nothing. */
static const struct {
    const char *name;
    unsigned kept;
} sizes[] = {
    {"SLURM_NTASKS", CPUS | NODES},
    {"SLURM_NPROCS", CPUS | NODES},
    {"SLURM_CPUS_", CPUS},
    {"SLURM_JOB_CPUS_", CPUS},
    {"nproc", CPUS},
    {"SLURM_NNODES", NODES},
    {"SLURM_JOB_NUM_NODES", NODES},
    {"SLURM_GPUS", GPUS},
    {"SLURM_MEM_PER_", 1U << RESOURCE_MEMORY},
};

static const char *const arithmetic[] = {"((", "$[", "expr ", "let ", "| bc", "|bc"};

/* They name CPUs by their numbers, which a smaller job may not get. */
static const char *const pinning[] = {"taskset ", "numactl ", "likwid-pin ", "GOMP_CPU_AFFINITY="};

/* What follows them is the number of a card, or a list. */
static const char *const devices[] = {"_VISIBLE_DEVICES=", "cuda:"};

static bool has_any(const char *line, const char *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strstr(line, parts[i]) != NULL)
            return true;
    }
    return false;
}

/* Whether it divides or subtracts before its end. ${NAME:-1} does neither. */
static bool is_reduced(const char *at)
{
    for (; at != NULL && *at != '\0' && strncmp(at, "))", 2) != 0; at++) {
        if (*at == '/' || (*at == '-' && at[-1] != ':'))
            return true;
    }
    return false;
}

/* A job's cards are numbered from 0, so only that one is sure to stay. */
static bool names_later_card(const char *line, const char *device)
{
    for (const char *at = line; (at = strstr(at, device)) != NULL;) {
        at += strlen(device);
        at += strspn(at, "\"'0,");
        if (*at != '\0' && strchr("123456789$`", *at) != NULL && strncmp(at, "$SLURM_", 7) != 0)
            return true;
    }
    return false;
}

static unsigned scan_line(const char *line)
{
    const bool computes = has_any(line, arithmetic, COUNT_OF(arithmetic));
    unsigned kept = has_any(line, pinning, COUNT_OF(pinning)) ? CPUS : 0;

    for (size_t i = 0; computes && i < COUNT_OF(sizes); i++)
        kept |= is_reduced(strstr(line, sizes[i].name)) ? sizes[i].kept : 0;
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        kept |= names_later_card(line, devices[i]) ? GPUS : 0;
    return kept;
}

unsigned script_scan_reliance(const struct script *script)
{
    unsigned kept = 0;

    for (const char *at = script->text + script->commands; *at != '\0'; at += *at == '\n') {
        char *line = memory_check(strndup(at, strcspn(at, "\n")));

        kept |= line[strspn(line, " \t")] != '#' ? scan_line(line) : 0;
        at += strlen(line);
        free(line);
    }
    return kept;
}
