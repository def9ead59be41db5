// How a transfer is going, and how it went, in all and on each rail.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/context.hpp"
#include "railyard/stream.hpp"

namespace railyard::cli {

enum class Direction : std::uint8_t { sending, receiving };

class Progress {
public:
    Progress(Context& context, const Stream& stream, Direction direction, std::optional<Bytes> total);
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress();

    /// Redraws the panel, with the rates since the last call.
    void draw();
    /// Of a transfer that has moved `size`.
    [[nodiscard]] Report summary(Bytes size) const;

private:
    struct Sample {
        TimePoint when;
        Bytes moved;
        NodeStatus status;
    };

    [[nodiscard]] Sample sample() const;
    [[nodiscard]] Bytes carried_by(const InterfaceStatus& rail) const;
    [[nodiscard]] std::string headline(const Sample& now) const;

    Console& console_;
    const Node& node_;
    const Stream& stream_;
    Direction direction_;
    std::optional<Bytes> total_;
    std::string peer_;
    Sample last_;
    TimePoint start_;
};

}  // namespace railyard::cli
