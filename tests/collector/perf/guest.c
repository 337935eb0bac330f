/* An aarch64 guest's init: runs a loop of known length as job 7, and prints gridlogd's lines. */
#include <fcntl.h>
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

/* One loop runs in the job, and one beside it. The guest's clock skips its sleeps. */
static void measure(char *config)
{
    const pid_t inside = start_loop("job_7/step_0/cgroup.procs");
    const pid_t outside = start_loop(NULL);

    printf("config %s\n", config);
    fflush(stdout);

    const pid_t collector = fork();
    if (collector == 0) {
        execv("/gridlogd", (char *[]){"gridlogd", "-c", config, NULL});
        _exit(EXIT_FAILURE);
    }
    sleep(1);
    kill(collector, SIGUSR1);
    usleep(20000);
    run_loop(inside);
    run_loop(outside);
    kill(collector, SIGTERM);
    waitpid(collector, NULL, 0);
    run_loop(inside);
    run_loop(outside);
}

int main(void)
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
    for (char **config = (char *[]){"/plain.conf", "/crowded.conf", NULL}; *config; config++) {
        mkdir("job_7", 0755);
        mkdir("job_7/step_0", 0755);
        measure(*config);
        rmdir("job_7/step_0");
        rmdir("job_7");
    }
    sleep(1);
    return reboot(RB_POWER_OFF);
}
