/*
 * Parses `sacct --parsable2` output by its header into job attempts, with their steps folded in.
 * Times without a zone are in the process's local time. See gridlog-import(1).
 */
#ifndef GRIDLOG_SACCT_SACCT_H
#define GRIDLOG_SACCT_SACCT_H

#include <stddef.h>
#include <stdint.h>

#include "lib/sacct/attempt_lines.h"
#include "lib/sacct/timestamp.h"

/* All that the reader uses and every release since 22.05 has. Users' free text comes last. */
#define SACCT_FORMAT \
    "JobID,JobIDRaw,Cluster,User,UID,Account,Partition,QOS,State,Reason,Priority,Submit," \
    "Eligible,Start,End,ElapsedRaw,Suspended,Timelimit,ExitCode,ReqTRES,AllocTRES,NodeList," \
    "UserCPU,SystemCPU,TotalCPU,MaxRSS,NTasks,TRESUsageInTot,JobName"

/* With these in sacct's environment, no time is ambiguous and no task list is cut short. */
#define SACCT_TIME_SETTING "SLURM_TIME_FORMAT=%s"
#define SACCT_LIST_SETTING "SLURM_BITSTR_LEN=0"

/* Without --state, sacct leaves out the jobs that were cancelled before they became eligible. */
#define SACCT_COMMAND \
    SACCT_TIME_SETTING " " SACCT_LIST_SETTING " sacct --allusers --duplicates --parsable2 " \
                       "--noconvert --starttime=now-52weeks --endtime=now " \
                       "--state=PD,R,S,BF,CA,CD,DL,F,NF,OOM,PR,RQ,RS,RV,TO --format=" SACCT_FORMAT

/* The reader borrows the texts until it is closed. */
struct sacct_options {
    const char *source; /* SOURCE_SACCT; or SOURCE_IMPORT, which ends each cluster in a poll line */
    const char *host;
    const char *cluster;    /* for rows that name none */
    bool overrides_cluster; /* and for the others, which must then all name the same one */
    int64_t dumped_at;      /* when sacct ran; if 0, the greatest instant that its rows show */
    bool doubts_zone;       /* a row whose times cannot be of the local zone fails the whole dump */
    enum date_order date_order;
    attempt_lines_sink *sink;
    /* Optional: told of each row that is left out. The message lasts for the call. */
    void (*complain)(void *context, int64_t line, const char *message);
    void *context;
};

struct sacct_counts {
    int64_t rows; /* of jobs and steps, good or bad */
    int64_t attempts;
    int64_t steps;
    int64_t bad_rows;
    int64_t joined_lines; /* no rows, and so taken as more of the text that ends the row above */
    int64_t first_joined_line;
};

struct sacct;

struct sacct *sacct_open(const struct sacct_options *options);

/*
 * Takes the next bytes, cut anywhere. Ended jobs reach the sink as they are read. It fails if the
 * dump as a whole cannot be read, as when a needed column is missing; then only close the reader.
 */
MUST_CHECK bool sacct_feed(struct sacct *reader, const char *bytes, size_t length,
                           struct error *error);

/* After the last byte: hands over the jobs that were held back. Fails if there was no header. */
MUST_CHECK bool sacct_finish(struct sacct *reader, struct error *error);

struct sacct_counts sacct_counts(const struct sacct *reader);

void sacct_close(struct sacct *reader);

#endif
