/* gridlogd, the collector on every node. See gridlogd(8). */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "collector/daemon/capabilities.h"
#include "collector/daemon/daemon.h"
#include "collector/daemon/probe.h"
#include "lib/base/log.h"

static bool check_root(const char *root, struct error *error)
{
    const int fd = open(*root != '\0' ? root : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0)
        return error_set(error, "--root: cannot use %s: %s", root, strerror(errno));
    close(fd);
    return true;
}

/* A large node has more files to keep open than the usual soft limit allows. */
static void allow_many_files(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static bool run(const struct options *options, struct error *error)
{
    struct config config;

    if (!check_root(options->root, error) || !options_load_config(options, &config, error))
        return false;
    allow_many_files();
    if (!options->keeps_capabilities &&
        !privilege_keep_only(capabilities_find(&config, options->root), error))
        return false;
    if (options->action == ACTION_PROBE) {
        probe_print(&config, options->root);
        return true;
    }
    /* In a pipeline it ends with its reader, as any filter does. */
    if (strcmp(config.output, "stdout") != 0)
        signal(SIGPIPE, SIG_IGN);
    return daemon_run(options, &config, error);
}

int main(int argc, char **argv)
{
    struct options options;
    struct error error;

    if (!options_parse(&options, argc, argv, &error)) {
        log_say("%s; see gridlogd --help", error.message);
        return EXIT_USAGE;
    }
    if (options.action == ACTION_HELP) {
        options_print_help();
    } else if (options.action == ACTION_VERSION) {
        puts("gridlogd " PACKAGE_VERSION);
    } else if (!run(&options, &error)) {
        log_say("%s", error.message);
        return EXIT_FAILURE;
    }
    return log_finish(EXIT_SUCCESS);
}
