#include "collector/gpu/device_filter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "lib/base/memory.h"

#define MOST_PROGRAMS 64
#define REGISTERS 16
#define NO_SUCH_NUMBER 0xfffff

struct program {
    struct bpf_insn *code;
    size_t length;
};

struct outcome {
    size_t exit; /* the instruction at which it ended */
    bool allows;
};

static int call(int command, union bpf_attr *attributes)
{
    return (int)syscall(SYS_bpf, command, attributes, sizeof *attributes);
}

static bool describe(int fd, struct bpf_prog_info *info)
{
    union bpf_attr attributes;

    memset(&attributes, 0, sizeof attributes);
    attributes.info.bpf_fd = (uint32_t)fd;
    attributes.info.info_len = sizeof *info;
    attributes.info.info = (uintptr_t)info;
    return call(BPF_OBJ_GET_INFO_BY_FD, &attributes) == 0;
}

/* Free the code, whatever the result. On failure errno says why. */
static bool fetch(uint32_t id, struct program *program)
{
    struct bpf_prog_info info = {0};
    union bpf_attr attributes;

    memset(&attributes, 0, sizeof attributes);
    attributes.prog_id = id;

    const int fd = call(BPF_PROG_GET_FD_BY_ID, &attributes);
    if (fd < 0)
        return false;

    const uint32_t size = describe(fd, &info) ? info.xlated_prog_len : 0;
    program->length = size / sizeof *program->code;
    program->code = memory_zeroed(program->length + 1, sizeof *program->code);
    info = (struct bpf_prog_info){.xlated_prog_len = size,
                                  .xlated_prog_insns = (uintptr_t)program->code};

    const bool is_fetched = describe(fd, &info);
    close(fd);
    return is_fetched;
}

static bool calculate(int operation, uint32_t *target, uint32_t operand)
{
    if (operation == BPF_MOV)
        *target = operand;
    else if (operation == BPF_AND)
        *target &= operand;
    else if (operation == BPF_XOR)
        *target ^= operand;
    else if (operation == BPF_RSH && operand < 32)
        *target >>= operand;
    else
        return false;
    return true;
}

/* Knows what such filters are made of: 32-bit values, comparisons and forward jumps. */
static bool run(const struct program *program, dev_t device, struct outcome *outcome)
{
    const uint32_t request[] = {(BPF_DEVCG_ACC_READ | BPF_DEVCG_ACC_WRITE) << 16 |
                                    BPF_DEVCG_DEV_CHAR,
                                major(device), minor(device)};
    uint32_t registers[REGISTERS] = {0};

    for (size_t at = 0; at < program->length; at++) {
        const struct bpf_insn *step = &program->code[at];
        const int class = BPF_CLASS(step->code);
        const int operation = BPF_OP(step->code);
        const bool is_jump = (class == BPF_JMP || class == BPF_JMP32) && step->off >= 0;
        const uint32_t operand =
            BPF_SRC(step->code) == BPF_X ? registers[step->src_reg] : (uint32_t)step->imm;
        uint32_t *target = &registers[step->dst_reg];

        if (step->code == (BPF_JMP | BPF_EXIT)) {
            *outcome = (struct outcome){at, registers[BPF_REG_0] != 0};
            return true;
        }
        if (step->code == (BPF_LDX | BPF_MEM | BPF_W) && step->src_reg == BPF_REG_1 &&
            step->off >= 0 && step->off < (int)sizeof request && step->off % 4 == 0)
            *target = request[step->off / 4];
        else if (is_jump && (operation == BPF_JEQ || operation == BPF_JNE))
            at += (*target == operand) == (operation == BPF_JEQ) ? (size_t)step->off : 0;
        else if (is_jump && step->code == (BPF_JMP | BPF_JA))
            at += (size_t)step->off;
        else if ((class != BPF_ALU && class != BPF_ALU64) || !calculate(operation, target, operand))
            return false;
    }
    return false;
}

static bool judge(const struct program *program, const dev_t *devices, size_t count,
                  struct filter_verdict *verdict)
{
    struct outcome by_default;
    struct outcome outcome;

    if (!run(program, makedev(NO_SUCH_NUMBER, NO_SUCH_NUMBER), &by_default))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!run(program, devices[i], &outcome))
            return false;
        verdict->named |= (uint64_t)(outcome.exit != by_default.exit) << i;
        verdict->denied |= (uint64_t)!outcome.allows << i;
    }
    return true;
}

/* Returns how many are attached to the cgroup itself, or -1 with errno set. */
static int list_programs(const char *cgroup, uint32_t ids[MOST_PROGRAMS])
{
    const int fd = open(cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    union bpf_attr attributes;

    if (fd < 0)
        return -1;
    memset(&attributes, 0, sizeof attributes);
    attributes.query.target_fd = (uint32_t)fd;
    attributes.query.attach_type = BPF_CGROUP_DEVICE;
    attributes.query.prog_ids = (uintptr_t)ids;
    attributes.query.prog_cnt = MOST_PROGRAMS;

    const int result = call(BPF_PROG_QUERY, &attributes);
    close(fd);
    return result == 0 ? (int)attributes.query.prog_cnt : -1;
}

bool device_filter_judge(const char *cgroup, const dev_t *devices, size_t count,
                         struct filter_verdict *verdict, struct error *error)
{
    uint32_t ids[MOST_PROGRAMS] = {0};
    const int programs = list_programs(cgroup, ids);

    *verdict = (struct filter_verdict){0};
    if (programs < 0)
        return errno == ENOENT || error_set(error, "cannot ask for the device filter of %s: %s",
                                            cgroup, strerror(errno));
    for (int i = 0; i < programs; i++) {
        struct program program = {0};
        const bool is_fetched = fetch(ids[i], &program);
        const int cause = errno;
        const bool is_judged = is_fetched && judge(&program, devices, count, verdict);

        free(program.code);
        /* Each new step replaces the job's program with a like one. */
        if (!is_fetched && cause == ENOENT) {
            *verdict = (struct filter_verdict){0};
            return true;
        }
        if (!is_judged)
            return error_set(error, "cannot read the device filter of %s: %s", cgroup,
                             is_fetched ? "it is hidden or of an unknown kind" : strerror(cause));
    }
    return true;
}
