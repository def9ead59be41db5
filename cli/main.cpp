#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <exception>

#include "cli/commands.hpp"
#include "railyard/lnd.h"

namespace railyard::cli {
namespace {

enum ExitStatus : std::uint8_t { done = 0, failed = 1, misused = 2 };

ExitStatus status_of(const Error& error) { return is_misuse(error) ? misused : failed; }

void prepare_process() {
    // A closed pipe or a limit on file size is an error to report, to the peer too.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    // Keep sockets off a standard descriptor that was closed. Opened the wrong way, it still fails when used.
    for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (::fcntl(standard, F_GETFD) < 0)
            ::open("/dev/null", standard == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
}

/// On return the node has stopped and the log is written, so that the result comes last.
Report carry_out(const Arguments& arguments, Console& console) {
    try {
        Context context{arguments, console};
        return arguments.command(context);
    } catch (const Failure& failure) {
        return {.failure = failure.error()};
    }
}

ExitStatus complain(Console& console, const Error& error) {
    console.print("railyard: " + error.to_string());
    return status_of(error);
}

ExitStatus run(int count, const char* const* words, Console& console) {
    const auto arguments = parse_arguments(count, words);
    if (!arguments) return complain(console, arguments.error());
    Report report = carry_out(*arguments, console);
    if (report.failure && status_of(*report.failure) == failed) {
        report.json.push_back({"error", error_json(*report.failure)});
    }
    const auto printed = print(report, arguments->json);
    if (report.failure) return complain(console, *report.failure);
    return printed ? done : complain(console, printed.error());
}

}  // namespace

Report show_version(Context& /*context*/) {
    return {"railyard " RAILYARD_VERSION "\n", {{"version", RAILYARD_VERSION}, {"abi", RY_LND_ABI}}};
}

Report show_help(Context& context) { return {context.arguments().help}; }

}  // namespace railyard::cli

int main(int count, char** words) {
    using namespace railyard;
    cli::prepare_process();
    cli::Console console;
    try {
        return cli::run(count, words, console);
    } catch (const std::exception& unexpected) {
        return cli::complain(console, {Errc::system, unexpected.what()});
    }
}
