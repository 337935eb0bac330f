#include "collector/daemon/capabilities.h"

#include <string.h>
#include <sys/prctl.h>

#include "collector/sampler/listing.h"
#include "collector/sampler/scan.h"

/* Of Linux 5.8, which older headers lack. */
#ifndef CAP_PERFMON
#define CAP_PERFMON 38
#define CAP_BPF 39
#endif

#define PCI_PATH "/sys/bus/pci/devices"
#define NVIDIA "0x10de\n"

/* The card is on the bus long before its driver is loaded. */
static bool has_nvidia_card(const struct reader *reader)
{
    bool is_found = reader_exists(reader, "/proc/driver/nvidia");
    struct folder folder;
    char vendor[16];

    if (is_found || !listing_open(&folder, reader, PCI_PATH))
        return is_found;
    for (const char *name; !is_found && (name = folder_next(&folder)) != NULL;)
        is_found = reader_peek(reader, vendor, sizeof vendor, PCI_PATH "/%s/vendor", name) &&
                   strcmp(vendor, NVIDIA) == 0;
    folder_close(&folder);
    return is_found;
}

/* Debian's and Ubuntu's kernels have levels above 2, at which CAP_PERFMON is not enough. */
static bool perf_needs_admin(void)
{
    char level[16];
    const char *cursor = level;

    reader_peek(&(struct reader){.root = ""}, level, sizeof level,
                "/proc/sys/kernel/perf_event_paranoid");
    return scan_number(&cursor) > 2 || prctl(PR_CAPBSET_READ, CAP_PERFMON, 0UL, 0UL, 0UL) < 0;
}

uint64_t capabilities_find(const struct config *config, const char *root)
{
    uint64_t needs =
        PRIVILEGE(CAP_DAC_READ_SEARCH) | PRIVILEGE(CAP_SYS_PTRACE) | PRIVILEGE(CAP_PERFMON);

    if (perf_needs_admin())
        needs |= PRIVILEGE(CAP_SYS_ADMIN);
    if (has_nvidia_card(&(struct reader){.root = root}))
        needs |= PRIVILEGE(CAP_SYS_ADMIN) | PRIVILEGE(CAP_NET_ADMIN) | PRIVILEGE(CAP_BPF);
    /* These can then be in a folder of another user's. */
    if (strchr(config->output, ':') != NULL || strncmp(config->control, "/run/", 5) != 0)
        needs |= PRIVILEGE(CAP_DAC_OVERRIDE);
    return needs;
}
