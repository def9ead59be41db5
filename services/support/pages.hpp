// Zeroed memory that costs nothing until it is touched.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "railyard/error.hpp"
#include "railyard/units.hpp"

namespace railyard::support {

class Pages {
public:
    [[nodiscard]] static Result<Pages> map(Bytes size);

    [[nodiscard]] std::span<std::byte> bytes() const { return {start_.get(), start_.get_deleter().size}; }

private:
    struct Unmap {
        std::size_t size;
        void operator()(std::byte* start) const noexcept;
    };
    Pages(std::byte* start, std::size_t size) : start_{start, Unmap{size}} {}

    std::unique_ptr<std::byte, Unmap> start_;
};

}  // namespace railyard::support
