/* What the samples could not see, where that is enough to change what a reader concludes. */
#include "analysis/sampling/sampling.h"
#include "base/units.h"

#define SAY(...) (*VECTOR_ADD(caveats) = format_string(__VA_ARGS__))

enum {
    NOTABLE_PERCENT = 10,
    LEAST_SAMPLES = 50,
};

void sampling_caveats(const struct analysis *analysis, string_vector *caveats)
{
    const struct sample_profile *profile = analysis->sampling;
    const double percent = 100.0 / (double)(profile->cpu_time ?: 1);

    VECTOR_FOR_EACH(problem, &profile->problems)
        SAY("%s", *problem);
    if (profile->on_cpu.overflowed || profile->off_cpu.overflowed)
        SAY("A flame graph holds %s paths. There, the time of others goes to their callers. The "
            "tables are whole.",
            show_count(MOST_NODES).text);
    if (profile->threads.count && profile->period_count < LEAST_SAMPLES) {
        SAY("The threads ran for only %s, so their shares of the CPU are rough. For more samples, "
            "use a higher rate, such as --sample=10000.",
            show_duration(profile->cpu_time).text);
        return;
    }
    if (profile->hidden_kernel_time * percent >= NOTABLE_PERCENT)
        SAY("%.0f%% of the time on the CPU was in the kernel, and is in no function's total. To "
            "see "
            "who called it, record as root or run: sudo sysctl kernel.perf_event_paranoid=1",
            profile->hidden_kernel_time * percent);
    if (profile->unsampled_time * percent >= NOTABLE_PERCENT)
        SAY("%.0f%% of the time on the CPU was not sampled, as happens when threads end soon. Use "
            "a higher rate, such as --sample=10000.",
            profile->unsampled_time * percent);
    if (profile->nameless_time * percent >= NOTABLE_PERCENT)
        SAY("%.0f%% of the time on the CPU was in functions whose names were stripped, most of it "
            "in %s. For names, install its debug symbols (on Debian, its package's -dbgsym or "
            "-dbg) and record again.",
            profile->nameless_time * percent, profile->nameless_file);
    if (profile->generated_time * percent >= NOTABLE_PERCENT)
        SAY("%.0f%% of the time on the CPU was in generated code. For names, run node with "
            "--perf-basic-prof, or java with -XX:+PreserveFramePointer "
            "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit.",
            profile->generated_time * percent);
    if (profile->cut_time * percent >= NOTABLE_PERCENT)
        SAY("For %.0f%% of the time on the CPU the outer callers are unknown, so their totals are "
            "too low. Those stacks were very deep, or had code with neither unwind tables nor "
            "frame pointers.",
            profile->cut_time * percent);
}
