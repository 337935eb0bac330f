#include "collector/daemon/verify/loops.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#include <sys/prctl.h>
#endif

#if defined(__x86_64__) || defined(__aarch64__)

#define TURNS 65536
#define TEXT(number) #number
#define IMMEDIATE(number) TEXT(number)

/* A turn has 14 additions, and two instructions that close the loop. */
#define INTEGER_INSTRUCTIONS 16

/* A turn has four fused multiply-adds, an addition and a multiplication, all of zeros. */
#define LANE_OPERATIONS 10

#define SCALAR 0

/* clang-format off */
#define FOR_EACH(registers, instruction) ".irp to," registers "\n" instruction "\n.endr\n"
/* clang-format on */

static void add_flops(known_loop_list *loops, void (*run)(void), const char *name, int bits,
                      int lane_bits)
{
    const int lanes = bits == SCALAR ? 1 : bits / lane_bits;

    VECTOR_PUSH(loops,
                (struct known_loop){
                    .run = run,
                    .name = name,
                    .role = ROLE_FLOPS,
                    .parts = (bits != SCALAR ? BIT(PART_VECTOR) : 0) |
                             (bits == 256 ? BIT(PART_256) : 0) | (bits == 512 ? BIT(PART_512) : 0) |
                             (lane_bits == 64 ? BIT(PART_DOUBLE) : 0),
                    .is_optional = lane_bits == 16,
                    .amount = (double)TURNS * LANE_OPERATIONS * lanes,
                });
}

#define ADD_FLOPS(width, bits, precision, lane_bits) \
    add_flops(loops, loop_##width##_##precision, #width " " #precision, bits, lane_bits)

#endif

#if defined(__x86_64__)

/* clang-format off */
#define LOOP(name, start, turn) \
    static void loop_##name(void) \
    { \
        __asm__ volatile(start "\n mov $" IMMEDIATE(TURNS) ", %%ecx\n1:\n" turn \
                         "\n dec %%ecx\n jnz 1b\n" start \
                         : : : "cc", "rax", "rcx", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", \
                           "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", \
                           "xmm14", "xmm15"); \
    }

#define FLOPS_LOOP(name, type, mm) \
    LOOP(name, "vzeroall", \
         FOR_EACH("0,1,2,3", "vfmadd231" type " %%" mm "7, %%" mm "7, %%" mm "\\to") \
         "vadd" type " %%" mm "7, %%" mm "7, %%" mm "4\n" \
         "vmul" type " %%" mm "7, %%" mm "7, %%" mm "5")

/* Five of vfmadd231sh or vfmadd231ph, as bytes, since binutils before 2.38 lack them. */
#define HALF_LOOP(name, length, opcode) \
    LOOP(name, "vzeroall", \
         FOR_EACH("0,1,2,3,4", ".byte 0x62, 0xf6, 0x45, " length ", " opcode ", 0xc7 + 8 * \\to"))

LOOP(integer, "", ".rept 14\n add %%ecx, %%eax\n.endr")
FLOPS_LOOP(scalar_double, "sd", "xmm")
FLOPS_LOOP(scalar_single, "ss", "xmm")
FLOPS_LOOP(128bit_double, "pd", "xmm")
FLOPS_LOOP(128bit_single, "ps", "xmm")
FLOPS_LOOP(256bit_double, "pd", "ymm")
FLOPS_LOOP(256bit_single, "ps", "ymm")
FLOPS_LOOP(512bit_double, "pd", "zmm")
FLOPS_LOOP(512bit_single, "ps", "zmm")
HALF_LOOP(scalar_half, "0x08", "0xb9")
HALF_LOOP(128bit_half, "0x08", "0xb8")
HALF_LOOP(256bit_half, "0x28", "0xb8")
HALF_LOOP(512bit_half, "0x48", "0xb8")
/* clang-format on */

#define CPUID_AVX512_FP16 (1U << 23)

static void list_flops(known_loop_list *loops)
{
    unsigned words[4];

    if (!__builtin_cpu_supports("fma"))
        return;
    ADD_FLOPS(scalar, SCALAR, double, 64);
    ADD_FLOPS(scalar, SCALAR, single, 32);
    ADD_FLOPS(128bit, 128, double, 64);
    ADD_FLOPS(128bit, 128, single, 32);
    ADD_FLOPS(256bit, 256, double, 64);
    ADD_FLOPS(256bit, 256, single, 32);
    if (!__builtin_cpu_supports("avx512f"))
        return;
    ADD_FLOPS(512bit, 512, double, 64);
    ADD_FLOPS(512bit, 512, single, 32);
    if (!__get_cpuid_count(7, 0, &words[0], &words[1], &words[2], &words[3]) ||
        (words[3] & CPUID_AVX512_FP16) == 0)
        return;
    ADD_FLOPS(scalar, SCALAR, half, 16);
    ADD_FLOPS(128bit, 128, half, 16);
    ADD_FLOPS(256bit, 256, half, 16);
    ADD_FLOPS(512bit, 512, half, 16);
}

#elif defined(__aarch64__)

/* clang-format off */
#define LOOP(name, start, turn) \
    static void loop_##name(void) \
    { \
        __asm__ volatile(FOR_EACH("0,1,2,3,7", "movi v\\to\\().2d, #0") start \
                         "\n mov x9, #" IMMEDIATE(TURNS) "\n1:\n" turn \
                         "\n subs x9, x9, #1\n b.ne 1b" \
                         : : : "cc", "x9", "x10", "v0", "v1", "v2", "v3", "v4", "v5", "v7"); \
    }

#define SCALAR_LOOP(name, r) \
    LOOP(name, ".arch_extension fp16", \
         FOR_EACH("0,1,2,3", "fmadd " r "\\to, " r "7, " r "7, " r "\\to") \
         "fadd " r "4, " r "7, " r "7\n fmul " r "5, " r "7, " r "7")

#define VECTOR_LOOP(name, start, r, lanes, predicate) \
    LOOP(name, start, \
         FOR_EACH("0,1,2,3", "fmla " r "\\to\\()" lanes ", " predicate r "7" lanes ", " r "7" lanes) \
         "fadd " r "4" lanes ", " r "7" lanes ", " r "7" lanes "\n" \
         "fmul " r "5" lanes ", " r "7" lanes ", " r "7" lanes)

#define NEON_LOOP(name, lanes) VECTOR_LOOP(name, ".arch_extension fp16", "v", lanes, "")
#define SVE_LOOP(name, lanes) \
    VECTOR_LOOP(name, ".arch_extension sve\n ptrue p0.b", "z", lanes, "p0/m, ")

LOOP(integer, "", ".rept 14\n add x10, x10, x9\n.endr")
SCALAR_LOOP(scalar_double, "d")
SCALAR_LOOP(scalar_single, "s")
SCALAR_LOOP(scalar_half, "h")
NEON_LOOP(128bit_double, ".2d")
NEON_LOOP(128bit_single, ".4s")
NEON_LOOP(128bit_half, ".8h")
SVE_LOOP(sve_double, ".d")
SVE_LOOP(sve_single, ".s")
SVE_LOOP(sve_half, ".h")
/* clang-format on */

static void list_flops(known_loop_list *loops)
{
    const unsigned long features = getauxval(AT_HWCAP);

    ADD_FLOPS(scalar, SCALAR, double, 64);
    ADD_FLOPS(scalar, SCALAR, single, 32);
    ADD_FLOPS(128bit, 128, double, 64);
    ADD_FLOPS(128bit, 128, single, 32);
    if ((features & HWCAP_ASIMDHP) != 0) {
        ADD_FLOPS(scalar, SCALAR, half, 16);
        ADD_FLOPS(128bit, 128, half, 16);
    }
    if ((features & HWCAP_SVE) == 0)
        return;

    const int bits = 8 * (prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK);
    ADD_FLOPS(sve, bits, double, 64);
    ADD_FLOPS(sve, bits, single, 32);
    ADD_FLOPS(sve, bits, half, 16);
}

#endif

void loops_list(known_loop_list *loops)
{
#ifdef TURNS
    VECTOR_PUSH(loops, (struct known_loop){loop_integer, "integer", ROLE_INSTRUCTIONS,
                                           .amount = (double)TURNS * INTEGER_INSTRUCTIONS});
    list_flops(loops);
#else
    (void)loops;
#endif
}
