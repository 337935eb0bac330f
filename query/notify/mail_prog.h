/* gridlog-mail(8), Slurm's MailProg, which is gridlog under another name. */
#ifndef GRIDLOG_QUERY_NOTIFY_MAIL_PROG_H
#define GRIDLOG_QUERY_NOTIFY_MAIL_PROG_H

int mail_prog_main(int argc, char **argv);

#endif
