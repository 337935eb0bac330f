#include "collector/daemon/capabilities.h"

#include <string.h>
#include <sys/prctl.h>

#include "collector/gpu/vendor.h"

/* Of Linux 5.8, which older headers lack. */
#ifndef CAP_PERFMON
#define CAP_PERFMON 38
#define CAP_BPF 39
#endif

/* Debian's and Ubuntu's kernels have levels above 2, at which CAP_PERFMON is not enough. */
static bool perf_needs_admin(void)
{
    return reader_peek_number(&(struct reader){.root = ""},
                              "/proc/sys/kernel/perf_event_paranoid") > 2 ||
           prctl(PR_CAPBSET_READ, CAP_PERFMON, 0UL, 0UL, 0UL) < 0;
}

uint64_t capabilities_find(const struct config *config, const char *root)
{
    uint64_t capabilities =
        PRIVILEGE(CAP_DAC_READ_SEARCH) | PRIVILEGE(CAP_SYS_PTRACE) | PRIVILEGE(CAP_PERFMON);

    if (perf_needs_admin())
        capabilities |= PRIVILEGE(CAP_SYS_ADMIN);
    if (gpu_vendor_has_any_card(&(struct reader){.root = root}))
        capabilities |= PRIVILEGE(CAP_SYS_ADMIN) | PRIVILEGE(CAP_NET_ADMIN) | PRIVILEGE(CAP_BPF);
    /* These can then be in a folder of another user's. */
    if (strchr(config->output, ':') != NULL || strncmp(config->control, "/run/", 5) != 0)
        capabilities |= PRIVILEGE(CAP_DAC_OVERRIDE);
    return capabilities;
}
