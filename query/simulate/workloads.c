#include "query/simulate/workloads.h"

#include "lib/base/memory.h"

/* clang-format off */
static const struct workload workloads[] = {
    /* name           weight nodes array  gpus   flaw                cores  flops  bandw. vector memory gpu  command */
    {"dense-solver",   14,   16,   false, false, FLAW_NONE,          1,     0.55,  0.30,  0.97,  0.80,  0,"vasp_std"},
    {"molecules",      16,    4,   false, false, FLAW_NONE,          1,     0.22,  0.12,  0.88,  0.76,  0,"gmx_mpi"},
    {"climate",         6,   64,   false, false, FLAW_NONE,          1,     0.06,  0.55,  0.72,  0.80,  0,"wrf.exe"},
    {"analysis",       30,    0,   false, false, FLAW_NONE,          1,     0.09,  0.20,  0.70,  0.78,  0,"python"},
    {"sweep",           8,    0,   true,  false, FLAW_NONE,          1,     0.14,  0.08,  0.80,  0.78,  0,"lmp"},
    {"stencil",         4,    8,   false, false, FLAW_NONE,          1,     0.03,  0.90,  0.92,  0.78,  0,"simpleFoam"},
    {"scalar-loops",    3,    1,   false, false, FLAW_NONE,          1,     0.02,  0.05,  0.02,  0.78,  0,"a.out"},
    {"serial",          4,    0,   false, false, FLAW_NONE,          0.0625, 0.08, 0.30,  0.70,  0.78,  0,"R"},
    {"half-the-cores",  3,    2,   false, false, FLAW_NONE,          0.375, 0.15,  0.30,  0.80,  0.78,  0,"cp2k.psmp"},
    {"big-request",     4,    0,   false, false, FLAW_NONE,          1,     0.11,  0.15,  0.75,  0.05,  0,"python"},
    {"near-the-limit",  1,    0,   false, false, FLAW_NONE,          1,     0.11,  0.25,  0.75,  0.975, 0,"orca"},
    {"no-srun",         2,    4,   false, false, FLAW_IDLE_NODES,    1,     0.18,  0.25,  0.85,  0.78,  0,"pw.x"},
    {"uneven-mesh",     2,    8,   false, false, FLAW_STRAGGLER,     1,     0.16,  0.35,  0.85,  0.78,  0,"simpleFoam"},
    {"many-threads",    2,    0,   false, false, FLAW_CROWDED,       1,     0.05,  0.15,  0.80,  0.78,  0,"python"},
    {"throttled",       1,    1,   false, false, FLAW_SLOW_CLOCK,    1,     0.10,  0.15,  0.85,  0.78,  0,"namd3"},
    {"swapper",         1,    0,   false, false, FLAW_SWAPPING,      1,     0.02,  0.05,  0.70,  0.98,  0,"MATLAB"},
    {"mpi-over-tcp",    1,    4,   false, false, FLAW_ETHERNET,      1,     0.04,  0.15,  0.80,  0.78,  0,"lmp"},
    {"bad-cable",       1,    4,   false, false, FLAW_FABRIC_ERRORS, 1,     0.10,  0.30,  0.80,  0.78,  0,"pw.x"},
    {"leaky",           2,    0,   false, false, FLAW_LEAK,          1,     0.08,  0.18,  0.70,  0.90,  0,"python"},
    {"deadlock",        2,    2,   false, false, FLAW_STALL,         1,     0.17,  0.30,  0.85,  0.78,  0,"cp2k.psmp"},
    {"two-days-limit",  3,    0,   false, false, FLAW_LONG_LIMIT,    1,     0.12,  0.18,  0.80,  0.78,  0,"pw.x"},
    {"small-files",     2,    1,   false, false, FLAW_IO_BOUND,      1,     0.01,  0.06,  0.60,  0.78,  0,"blastn"},
    {"training",        8,    4,   false, true,  FLAW_NONE,          1,     0.02,  0.20,  0.90,  0.78,  0.92,"python"},
    {"inference",      12,    0,   false, true,  FLAW_NONE,          1,     0.02,  0.10,  0.90,  0.78,  0.75,"python"},
    {"tuning",          2,    0,   true,  true,  FLAW_NONE,          1,     0.02,  0.12,  0.90,  0.78,  0.85,"python"},
    {"starved-gpu",     3,    0,   false, true,  FLAW_NONE,          1,     0.03,  0.15,  0.80,  0.78,  0.09,"python"},
    {"cpu-build",       2,    0,   false, true,  FLAW_NONE,          1,     0.12,  0.20,  0.80,  0.78,  0,"gmx_mpi"},
};
/* clang-format on */

const struct workload *workload_draw(struct prng *prng, bool needs_gpus)
{
    const struct workload *drawn = workloads;
    int total = 0;

    for (size_t i = 0; i < COUNT_OF(workloads); i++) {
        if (workloads[i].needs_gpus != needs_gpus)
            continue;
        total += workloads[i].weight;
        if (prng_below(prng, total) < workloads[i].weight)
            drawn = &workloads[i];
    }
    return drawn;
}
