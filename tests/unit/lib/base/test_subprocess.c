/* clang-format off */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <cmocka.h>
/* clang-format on */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/signals.h"
#include "lib/base/subprocess.h"

#define TIMEOUT_MS 30000
#define HIGH_FD 50

struct child_state {
    bool leads_group;
    bool blocks_sigterm;
    bool has_high_fd;
};

static void describe_self(const void *context, void *reply)
{
    sigset_t blocked;

    (void)context;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    *(struct child_state *)reply = (struct child_state){
        getpgrp() == getpid(), sigismember(&blocked, SIGTERM), fcntl(HIGH_FD, F_GETFD) >= 0};
}

static void a_child_changes_only_as_its_flags_ask(void **state)
{
    const unsigned all = SUBPROCESS_OWN_GROUP | SUBPROCESS_RESET_SIGNALS | SUBPROCESS_CLOSE_OTHERS;
    struct child_state child;

    (void)state;
    dup2(STDERR_FILENO, HIGH_FD);
    assert_true(subprocess_call(0, describe_self, NULL, &child, sizeof child, TIMEOUT_MS));
    assert_true(!child.leads_group && child.blocks_sigterm && child.has_high_fd);
    assert_true(subprocess_call(all, describe_self, NULL, &child, sizeof child, TIMEOUT_MS));
    assert_true(child.leads_group && !child.blocks_sigterm && !child.has_high_fd);
}

static void hang(const void *context, void *reply)
{
    (void)context;
    (void)reply;
    pause();
}

static void a_late_child_is_killed(void **state)
{
    char reply;

    (void)state;
    assert_false(subprocess_call(SUBPROCESS_KILL_WITH_PARENT, hang, NULL, &reply, 1, 10));
    assert_true(subprocess_reap(-1, TIMEOUT_MS));
}

static ino_t inode_of(int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 ? status.st_ino : 0;
}

static void descriptors_can_change_places(void **state)
{
    const int first = memfd_create("first", 0);
    const int second = memfd_create("second", 0);
    const ino_t inodes[] = {inode_of(first), inode_of(second)};
    const pid_t pid = subprocess_fork(0);
    int status;

    (void)state;
    if (pid == 0) {
        dup2(first, 0);
        dup2(second, 1);
        subprocess_set_descriptors((int[]){1, 0}, 2);
        _exit(inode_of(0) != inodes[1] || inode_of(1) != inodes[0] || inode_of(2) != 0);
    }
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_int_equal(status, 0);
}

static void an_event_is_taken_once_and_a_stop_lasts(void **state)
{
    (void)state;
    raise(SIGHUP);
    assert_false(signals_stop_requested());
    assert_true(signals_take(SIGHUP));
    assert_false(signals_take(SIGHUP));
    assert_true(signals_sleep(1));
    raise(SIGTERM);
    assert_false(signals_sleep(TIMEOUT_MS));
    assert_true(signals_stop_requested());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_changes_only_as_its_flags_ask),
        cmocka_unit_test(a_late_child_is_killed),
        cmocka_unit_test(descriptors_can_change_places),
        cmocka_unit_test(an_event_is_taken_once_and_a_stop_lasts),
    };
    struct error error;

    return signals_block(SIGNAL_BIT(SIGHUP), &error) ? cmocka_run_group_tests(tests, NULL, NULL)
                                                     : EXIT_FAILURE;
}
