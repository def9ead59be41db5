// `send` and `recv`: the data goes one way on a stream, and a receipt for it comes back.
#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/input.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "railyard/stream.hpp"

namespace railyard::cli {
namespace {

std::string receipt_for(Bytes size) { return fmt::format("written {}\n", size.count()); }

Result<void> await_receipt(Stream& stream, Bytes size) {
    const std::string expected = receipt_for(size);
    std::string receipt;
    while (receipt.size() <= expected.size()) {
        const auto part = stream.peek();
        if (!part && receipt != expected) return part.error();
        if (!part || part->empty()) break;
        receipt.append(reinterpret_cast<const char*>(part->data()), part->size());
        stream.consume(part->size());
    }
    if (receipt == expected) return {};
    return Error{Errc::protocol,
                 fmt::format("the receiver did not confirm that it wrote {} bytes", size.count()),
                 "check that the peer runs `railyard recv`"};
}

Result<Bytes> send_all(const File& file, Stream& stream, const StopSignals& signals,
                       const std::stop_token& stop) {
    Bytes size;
    for (;;) {
        const auto room = stream.reserve();
        if (!room) return room.error();
        const auto count = file.read_some(*room, stop);
        if (!count) return count.error();
        if (*count == 0) break;
        stream.commit(*count);
        size += Bytes{*count};
    }
    // Ctrl-C also ends the program that feeds us, and that end of input is not the end of the data.
    if (auto signal = signals.caught()) return *std::move(signal);
    stream.finish();
    if (const auto confirmed = await_receipt(stream, size); !confirmed) return confirmed.error();
    return size;
}

Result<Bytes> receive_all(Stream& stream, Output& output, const std::stop_token& stop) {
    Bytes size;
    for (;;) {
        const auto part = stream.peek();
        if (!part) return part.error();
        if (part->empty()) break;
        if (const auto written = output.file().write_all(*part, stop); !written) return written.error();
        stream.consume(part->size());
        size += Bytes{part->size()};
    }
    if (const auto committed = output.commit(); !committed) return committed.error();
    // The data is whole, even if the sender never hears so.
    const std::string receipt = receipt_for(size);
    static_cast<void>(stream.write(std::as_bytes(std::span{receipt})));
    return size;
}

/// Runs `copy`, shows its progress, and tells the peer why if it fails.
Report transfer(Context& context, Stream& stream, Progress& progress, const File& file,
                const std::function<Result<Bytes>(const std::stop_token&)>& copy) {
    Watch watch{stream.failure_descriptor(), [&](const Error& signal) { stream.abort(signal.cause); }};
    if (context.arguments().log_level <= LogLevel::info && !file.is_terminal()) {
        watch.on_tick = [&] {
            if (Console::is_interactive()) progress.draw();
        };
    }
    const auto size = supervise(context.signals(), watch, [&](const std::stop_token& stop) {
        Result<Bytes> copied = copy(stop);
        if (!copied) {
            // A failure of the stream stops the file's calls too, and is then the real cause.
            if (auto failure = stream.failure()) copied = *std::move(failure);
            stream.abort(copied.error().cause);
        }
        static_cast<void>(stream.close());  // The receipt or the error has settled the outcome.
        return copied;
    });
    return progress.summary(size.value());
}

StreamOptions stream_options(const Arguments& arguments) {
    StreamOptions options{.backlog = 1};
    options.timeout = arguments.timeout.value_or(options.timeout);
    return options;
}

/// The listener ends here, so no second sender is taken.
Stream accept_one(Context& context) {
    Node& node = context.managed_node();
    StreamListener listener = StreamListener::listen(node, stream_options(context.arguments())).value();
    context.log().write(LogLevel::info, "listening on " + node.address().to_string(node.net_types()));
    return context.await([&] { return listener.accept(); }).value();
}

}  // namespace

Report send_stream(Context& context) {
    const Arguments& arguments = context.arguments();
    const StopSignals& signals = context.signals();
    const Input input = supervise(signals, {}, [&](const std::stop_token& stop) {
                            return Input::open(arguments.file, stop);
                        }).value();
    Node& node = context.managed_node();
    const PeerId peer = context.peer();
    auto stream = context.await([&] { return Stream::connect(node, peer, stream_options(arguments)); });
    if (!stream) {
        Error error = stream.error();
        if (error.code == Errc::no_match)
            error.cure = "start `railyard recv` there; one that is busy takes no second sender";
        throw Failure{error};
    }
    Progress progress{context, *stream, Direction::sending, input.size};
    return transfer(context, *stream, progress, input.file, [&](const std::stop_token& stop) {
        return send_all(input.file, *stream, signals, stop);
    });
}

Report receive_stream(Context& context) {
    const Arguments& arguments = context.arguments();
    const bool fills_standard_output = Output::is_standard(arguments.file);
    if (arguments.json && fills_standard_output) {
        throw Failure{{Errc::invalid_argument, "--json would mix the result with the data on standard output",
                       "give -o FILE, or leave --json out"}};
    }
    Output output = supervise(context.signals(), {}, [&](const std::stop_token& stop) {
                        return Output::open(arguments.file, stop);
                    }).value();
    Stream stream = accept_one(context);
    Progress progress{context, stream, Direction::receiving, std::nullopt};
    Report report = transfer(context, stream, progress, output.file(),
                             [&](const std::stop_token& stop) { return receive_all(stream, output, stop); });
    if (!fills_standard_output) return report;
    report.text.pop_back();
    context.log().write(LogLevel::info, report.text);
    return {};
}

}  // namespace railyard::cli
