// A console's session on a test node: its batches, and the tests in which this node is a client.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "services/lst/test_client.hpp"

namespace railyard::lst {

class Session {
public:
    static constexpr std::size_t most_tests = 4096;
    static constexpr std::size_t most_units = Caller::most_calls;
    static constexpr Bytes most_memory = 1_GiB;

    /// `request` is a MAKE_SESSION.
    Session(const Message& request, TimePoint now);

    /// Whether a test could be added to that batch.
    [[nodiscard]] Status admits(std::uint64_t batch, std::size_t units, Bytes memory) const;
    /// `client` is null if this node is a server of the test.
    void add(std::uint64_t batch, std::shared_ptr<TestClient> client);
    /// Carries out a BATCH. Nothing, if it gets no answer.
    [[nodiscard]] std::optional<Status> operate(const Message& request, Message& reply);
    void abort();
    [[nodiscard]] std::uint32_t active_batches() const;

    const SessionId id;
    const std::string name;
    const std::uint32_t features;
    const TimePoint began;
    std::uint64_t references = 1;

private:
    using Batch = std::vector<std::shared_ptr<TestClient>>;
    [[nodiscard]] static std::uint32_t active_tests(const Batch& batch);

    std::map<std::uint64_t, Batch> batches_;
    std::size_t tests_ = 0;
    std::size_t units_ = 0;
    Bytes memory_;
};

}  // namespace railyard::lst
