#include "collector/sampler/vendor_tool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "lib/base/memory.h"
#include "lib/base/subprocess.h"
#include "lib/base/text.h"

static bool find(char path[PATH_MAX], const char *name, const char *last_folder)
{
    for (const char *next = text_or_empty(getenv("PATH")); *next != '\0';) {
        const int length = (int)strcspn(next, ":");

        snprintf(path, PATH_MAX, "%.*s/%s", length, next, name);
        if (*next == '/' && access(path, X_OK) == 0)
            return true;
        next += length + (next[length] == ':');
    }
    snprintf(path, PATH_MAX, "%s/%s", last_folder, name);
    return access(path, X_OK) == 0;
}

/* A program may buffer its output to a pipe, but flushes each line to a terminal. */
static bool open_terminal(int ends[2])
{
    struct termios modes;

    ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (ends[0] < 0)
        return false;
    ends[1] = unlockpt(ends[0]) == 0 ? open(ptsname(ends[0]), O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    if (ends[1] < 0) {
        close(ends[0]);
        return false;
    }
    if (tcgetattr(ends[1], &modes) == 0) {
        cfmakeraw(&modes);
        tcsetattr(ends[1], TCSANOW, &modes);
    }
    return true;
}

static _Noreturn void exec_tool(const char *path, const char *const *arguments, int input,
                                int output)
{
    subprocess_set_descriptors((int[]){input, output, output}, 3);
    setenv("LC_ALL", "C", 1);
    execv(path, (char *const *)arguments);
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", path, strerror(errno));
    _exit(EXIT_FAILURE);
}

bool vendor_tool_start(struct vendor_tool *tool, const char *folder, const char *const *arguments,
                       struct error *error)
{
    char path[PATH_MAX];
    int input[2];
    int output[2];

    *tool = (struct vendor_tool){.name = arguments[0]};
    if (!find(path, tool->name, folder))
        return error_set(error, "%s is neither in PATH nor in %s", tool->name, folder);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, input) != 0)
        return error_set(error, "cannot make an input for %s: %s", path, strerror(errno));

    const bool has_output = open_terminal(output);
    const pid_t pid =
        has_output ? subprocess_fork(SUBPROCESS_KILL_WITH_PARENT | SUBPROCESS_RESET_SIGNALS) : -1;
    if (pid == 0)
        exec_tool(path, arguments, input[1], output[1]);
    if (pid < 0)
        error_set(error, "cannot start %s on a terminal: %s", path, strerror(errno));
    close(input[1]);
    if (has_output)
        close(output[1]);
    if (pid < 0) {
        close(input[0]);
        if (has_output)
            close(output[0]);
        return false;
    }
    tool->pid = pid;
    tool->input = input[0];
    tool->output = memory_check(fdopen(output[0], "r"));
    return true;
}

void vendor_tool_write(const struct vendor_tool *tool, const char *text)
{
    send(tool->input, text, strlen(text), MSG_NOSIGNAL);
}

const char *vendor_tool_read_line(struct vendor_tool *tool)
{
    char line[sizeof tool->line];

    if (fgets(line, sizeof line, tool->output) == NULL)
        return NULL;

    /* A last line that was cut off could hold half a number. */
    const size_t length = strcspn(line, "\r\n");
    if (line[length] == '\0' && (feof(tool->output) || ferror(tool->output)))
        return NULL;
    snprintf(tool->line, sizeof tool->line, "%.*s", (int)length, line);
    return tool->line;
}

bool vendor_tool_finish(struct vendor_tool *tool, struct error *error)
{
    int status = 0;

    close(tool->input);
    waitpid(tool->pid, &status, 0);
    fclose(tool->output);
    tool->pid = 0;
    if (WIFSIGNALED(status))
        return error_set(error, "%s was ended by signal %d", tool->name, WTERMSIG(status));
    error_set(error, "%s exited with %d%s%.200s", tool->name, WEXITSTATUS(status),
              *tool->line != '\0' ? " after printing: " : "", tool->line);
    return WEXITSTATUS(status) == 0;
}

void vendor_tool_stop(struct vendor_tool *tool)
{
    struct error ignored;

    if (tool->pid == 0)
        return;
    kill(tool->pid, SIGKILL);
    vendor_tool_finish(tool, &ignored);
}
