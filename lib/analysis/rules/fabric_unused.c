/* Finds a job whose nodes communicate over Ethernet while the fabric is idle. */
#include "lib/analysis/rule.h"

/* The fabric idles while it carries under this share of what Ethernet does. */
#define IDLE_SHARE 0.1

static void judge(struct rule_context *context)
{
    /* A file system may well be mounted over Ethernet. */
    const double files = fmax(rule_mean(context, JOB_FS_READ_BYTES), 0) +
                         fmax(rule_mean(context, JOB_FS_WRITE_BYTES), 0);
    const double ethernet = rule_mean(context, JOB_ETH_BYTES) - files;
    const double fabric = rule_mean(context, JOB_FABRIC_BYTES);

    if (context->stats->node_count < 2 || !rule_can_use(context, JOB_FABRIC_BYTES) ||
        !rule_can_use(context, JOB_ETH_BYTES) || ethernet < context->thresholds->ethernet_rate ||
        fabric >= IDLE_SHARE * ethernet)
        return;
    rule_report(context, ethernet, context->thresholds->ethernet_rate,
                "Each node moved %s/s over Ethernet, files apart, and %s/s over the fabric.",
                quantity_bytes(ethernet).text, quantity_bytes(fabric).text);
    rule_advise(context, "Its MPI has probably fallen back to TCP. Use one that is built for the "
                         "fabric.");
    rule_impact(context, IMPACT_AFFECTED, 1, 1);
}

DEFINE_RULE(fabric_unused, .title = "Ethernet busy while the fabric idles");
