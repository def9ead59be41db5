// The processes that one srun or mpirun has started, and the words that they leave for each other.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "railyard/error.hpp"
#include "railyard/units.hpp"

namespace railyard::cluster {

using Rank = std::uint32_t;

/// It uses the launcher's own channel, so it works while the rails do not. All of it throws Failure.
class Job {
public:
    [[nodiscard]] static std::unique_ptr<Job> join();
    virtual ~Job() = default;

    [[nodiscard]] virtual Rank rank() const = 0;
    [[nodiscard]] virtual Rank size() const = 0;

    /// The others can read it after the next meeting.
    virtual void publish(const std::string& key, const std::string& value) = 0;
    /// Waits for all ranks.
    virtual void meet(Duration patience) = 0;
    [[nodiscard]] virtual std::string read(Rank from, const std::string& key) = 0;
};

}  // namespace railyard::cluster
