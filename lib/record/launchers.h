/* Knows the commands that only start other programs, and so do not name a job's work. */
#ifndef GRIDLOG_RECORD_LAUNCHERS_H
#define GRIDLOG_RECORD_LAUNCHERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The kernel keeps this many bytes of a command's name. */
#define COMMAND_NAME_MAX 15

/* Whether it is a shell, a launcher, a container runtime or a wrapper such as `time`. */
bool launchers_include(const char *command);

/* Whether a command names the work as well as another: it is no launcher, or has used more CPU. */
bool launchers_prefer(const char *command, int64_t cpu_us, const char *other, int64_t other_cpu_us);

/*
 * Names, as the kernel would, the program that a command line of at least one word runs behind its
 * launchers. Where that is not certain it names the launcher: no argument is taken for a name.
 */
void launchers_name_program(char *const *words, size_t count, char name[COMMAND_NAME_MAX + 1]);

#endif
