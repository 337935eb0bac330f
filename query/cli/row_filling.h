/* Brings the store's job rows up to date after a command has changed it, and shows the progress. */
#ifndef GRIDLOG_QUERY_CLI_ROW_FILLING_H
#define GRIDLOG_QUERY_CLI_ROW_FILLING_H

#include "query/cli/command.h"

/* How long to go on with rows that are only of other thresholds or rules. */
enum row_renewal { RENEW_FOR_A_SECOND, RENEW_ALL };

/* No answer depends on the rows, so a failure is only logged. */
void row_filling_run(const struct invocation *invocation, enum row_renewal renewal);

#endif
