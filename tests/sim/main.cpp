// railyard-sim: runs a range of seeds, or replays one with its trace.
#include <fmt/core.h>
#include <getopt.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <optional>

#include "tests/sim/random/run.hpp"

namespace {

using railyard::sim::run_seed;
using railyard::sim::RunReport;
using railyard::sim::Seed;
using Clock = std::chrono::steady_clock;

constexpr const char* usage =
    "usage: railyard-sim [--first SEED] [--count N] [--seconds N]   run seeds until either limit (1, 1000, "
    "none)\n"
    "       railyard-sim --replay SEED                              print one seed's trace\n";
constexpr unsigned most_seconds_a_seed = 120;

struct Options {
    std::uint64_t first = 1;
    std::optional<std::uint64_t> count;
    std::optional<std::uint64_t> seconds;
    std::optional<std::uint64_t> replay;
};

/// Shared with the child that runs the seeds, so that a crash too names its seed.
struct Progress {
    std::uint64_t seed;
    std::uint64_t failures;
};

std::optional<Options> parse(int argc, char** argv) {
    constexpr std::array<option, 5> known{{{"first", required_argument, nullptr, 'f'},
                                           {"count", required_argument, nullptr, 'c'},
                                           {"seconds", required_argument, nullptr, 's'},
                                           {"replay", required_argument, nullptr, 'r'},
                                           {}}};
    Options options;
    for (int letter = 0; (letter = getopt_long(argc, argv, "", known.data(), nullptr)) != -1;) {
        if (letter == '?') return std::nullopt;
        std::uint64_t number = 0;
        const char* end = optarg + std::strlen(optarg);
        const auto [stop, error] = std::from_chars(optarg, end, number);
        if (error != std::errc{} || stop != end) return std::nullopt;
        if (letter == 'f') options.first = number;
        if (letter == 'c') options.count = number;
        if (letter == 's') options.seconds = number;
        if (letter == 'r') options.replay = number;
    }
    return optind == argc ? std::optional{options} : std::nullopt;
}

int replay(std::uint64_t seed) {
    std::setvbuf(stdout, nullptr, _IOLBF, 0);  // The last lines before a crash matter most.
    const RunReport report = run_seed(Seed{seed}, stdout);
    fmt::print("seed {}: trace hash {:016x}, {}\n", seed, report.trace_hash,
               report.violations.empty() ? "passed" : "FAILED");
    return report.violations.empty() ? 0 : 1;
}

void fail(Progress& progress, const char* program, std::string_view cause) {
    ++progress.failures;
    fmt::print("seed {} FAILED: {}\n    replay: {} --replay {}\n", progress.seed, cause, program,
               progress.seed);
    std::fflush(stdout);
}

void run_seeds(Progress& progress, std::uint64_t end, Clock::time_point deadline, const char* program) {
    std::map<std::string, std::uint64_t> tally;
    for (; progress.seed < end && Clock::now() < deadline; ++progress.seed) {
        alarm(most_seconds_a_seed);
        const RunReport report = run_seed(Seed{progress.seed});
        if (!report.violations.empty()) fail(progress, program, report.violations.front());
        for (const auto& [what, count] : report.tally) tally[what] += count;
    }
    for (const auto& [what, count] : tally) fmt::print("{:>12}  {}\n", count, what);
}

int sweep(const Options& options, const char* program) {
    const std::uint64_t most = std::numeric_limits<std::uint64_t>::max() - options.first;
    const std::uint64_t end =
        options.first + std::min(most, options.count.value_or(options.seconds ? most : 1000));
    const Clock::time_point deadline =
        options.seconds ? Clock::now() + std::chrono::seconds{*options.seconds} : Clock::time_point::max();
    void* shared = mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) return std::perror("mmap"), 1;
    Progress& progress = *new (shared) Progress{options.first, 0};

    do {
        const pid_t child = fork();
        if (child < 0) return std::perror("fork"), 1;
        if (child == 0) {
            run_seeds(progress, end, deadline, program);
            return 0;
        }
        int status = 0;
        if (waitpid(child, &status, 0) == child && status == 0) break;
        fail(progress, program, "it crashed or hung, or an earlier seed leaked memory");
    } while (++progress.seed < end && Clock::now() < deadline);
    fmt::print("{} seeds from {}: {} failed\n", progress.seed - options.first, options.first,
               progress.failures);
    return progress.failures == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) try {
    const std::optional<Options> options = parse(argc, argv);
    if (!options) {
        std::fputs(usage, stderr);
        return 2;
    }
    // Handing each seed's buffers back to the kernel would take longer than the seed.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 512 << 20);
    return options->replay ? replay(*options->replay) : sweep(*options, argv[0]);
} catch (const std::exception& error) {
    std::fprintf(stderr, "railyard-sim: %s\n", error.what());
    return 1;
}
