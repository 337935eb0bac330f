/*
 * An aarch64 guest's init. With each config that the kernel's command line names, it runs a loop of
 * known length as job 7 beside gridlogd, or gridlogd --verify if the config's name says so.
 */
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define TURNS 100000000L

static void put(const char *path, const char *text)
{
    const int fd = open(path, O_WRONLY);

    if (write(fd, text, strlen(text)) < 0)
        perror(path);
    close(fd);
}

/* Four instructions a turn. */
static void loop(void)
{
#ifdef __aarch64__
    long left = TURNS;

    __asm__ volatile("1: nop\n nop\n subs %0, %0, #1\n b.ne 1b" : "+r"(left) : : "cc");
#endif
}

static pid_t start_loop(const char *procs)
{
    const pid_t pid = fork();

    if (pid == 0) {
        if (procs != NULL)
            put(procs, "0");
        raise(SIGSTOP);
        loop();
        raise(SIGSTOP);
        _exit(EXIT_SUCCESS);
    }
    waitpid(pid, NULL, WUNTRACED);
    return pid;
}

static void run_loop(pid_t pid)
{
    kill(pid, SIGCONT);
    waitpid(pid, NULL, WUNTRACED);
}

static pid_t start_gridlogd(char *config, char *flag)
{
    printf("config %s\n", config);
    fflush(stdout);

    const pid_t pid = fork();
    if (pid == 0) {
        execv("/gridlogd", (char *[]){"gridlogd", "-c", config, flag, NULL});
        _exit(EXIT_FAILURE);
    }
    return pid;
}

static void show_rotation(void)
{
    char text[16] = "";
    glob_t found;

    if (glob("/sys/bus/event_source/devices/arm*/perf_event_mux_interval_ms", 0, NULL, &found) != 0)
        return;

    const int fd = open(found.gl_pathv[0], O_RDONLY);
    if (read(fd, text, sizeof text - 1) > 0)
        printf("rotation %s", text);
    fflush(stdout);
    close(fd);
    globfree(&found);
}

static void verify(char *config)
{
    int status;

    waitpid(start_gridlogd(config, "--verify"), &status, 0);
    printf("exit %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : -1);
}

/* One loop runs in the job, and one beside it. The guest's clock skips its sleeps. */
static void measure(char *config)
{
    const pid_t inside = start_loop("job_7/step_0/cgroup.procs");
    const pid_t outside = start_loop(NULL);
    const pid_t collector = start_gridlogd(config, NULL);

    sleep(1);
    show_rotation();
    kill(collector, SIGUSR1);
    usleep(20000);
    run_loop(inside);
    run_loop(outside);
    kill(collector, SIGTERM);
    waitpid(collector, NULL, 0);
    show_rotation();
    run_loop(inside);
    run_loop(outside);
}

int main(int argc, char **argv)
{
    static const char *const folders[] = {"system.slice", "slurmstepd.scope"};

    mount("proc", "/proc", "proc", 0, NULL);
    mount("sysfs", "/sys", "sysfs", 0, NULL);
    mount("cgroup2", "/sys/fs/cgroup", "cgroup2", 0, NULL);
    if (chdir("/sys/fs/cgroup") != 0)
        return EXIT_FAILURE;
    for (int i = 0; i < 2; i++) {
        put("cgroup.subtree_control", "+cpuset +memory");
        if (mkdir(folders[i], 0755) != 0 || chdir(folders[i]) != 0)
            return EXIT_FAILURE;
    }
    put("cgroup.subtree_control", "+cpuset +memory");
    for (char **config = argv + 1; config < argv + argc; config++) {
        if (strstr(*config, "verify") != NULL) {
            verify(*config);
            continue;
        }
        mkdir("job_7", 0755);
        mkdir("job_7/step_0", 0755);
        measure(*config);
        rmdir("job_7/step_0");
        rmdir("job_7");
    }
    fflush(stdout);
    sleep(1);
    return reboot(RB_POWER_OFF);
}
