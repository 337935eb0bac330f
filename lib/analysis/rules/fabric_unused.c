#include "lib/analysis/rule.h"

/* The fabric idles while it carries under this share of what Ethernet does. */
#define IDLE_SHARE 0.1

static void judge(struct hearing *hearing)
{
    /* A file system may well be mounted over Ethernet. */
    const double files = fmax(rule_mean(hearing, JOB_FS_READ_BYTES), 0) +
                         fmax(rule_mean(hearing, JOB_FS_WRITE_BYTES), 0);
    const double ethernet = rule_mean(hearing, JOB_ETH_BYTES) - files;
    const double fabric = rule_mean(hearing, JOB_FABRIC_BYTES);

    if (hearing->facts->node_count < 2 || !rule_can_use(hearing, JOB_FABRIC_BYTES) ||
        !rule_can_use(hearing, JOB_ETH_BYTES) || ethernet < hearing->limits->ethernet_rate ||
        fabric >= IDLE_SHARE * ethernet)
        return;
    rule_find(hearing, ethernet, hearing->limits->ethernet_rate,
              "Each node moved %s/s over Ethernet, files apart, and %s/s over the fabric.",
              quantity_bytes(ethernet).text, quantity_bytes(fabric).text);
    rule_advise(hearing, "Its MPI has probably fallen back to TCP. Use one that is built for the "
                         "fabric.");
    rule_stake(hearing, STAKE_AFFECTED, 1, 1);
}

const struct rule rule_fabric_unused = {
    .name = "fabric_unused",
    .title = "Ethernet busy while the fabric idles",
    .judge = judge,
};
