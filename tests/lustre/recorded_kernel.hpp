// Plays one node of a capture over real sockets, against a whole Railyard node in the place of the other.
#pragma once

#include <future>
#include <list>
#include <map>

#include "railyard/node.hpp"
#include "tests/socket/harness.hpp"
#include "tests/support/capture.hpp"

namespace railyard::test {

/// It answers pings and pushes whenever they come, and fails the test if a message shows an extension.
/// Rail 0 is lo:1 to lo:3, and rail 1 is lo:11 to lo:13.
class RecordedKernel : public Lab {
public:
    RecordedKernel();

    /// Takes the NIDs and the ping buffer of that node: 1 is A.
    void play(const std::string& capture, std::uint8_t node);
    [[nodiscard]] static Node start_node(const std::string& networks, Pid pid = Pid::lustre);

    /// Sends what the kernel sent in those frames, and awaits what its peer sent, pings and pushes apart.
    void replay(int first_frame = 0, int last_frame = 1000);
    void send(const LnetMessage& message);
    /// The first that fits, of those that are no ping or push.
    LnetMessage await(const std::function<bool(const LnetMessage&)>& fits);
    void serve_until(const std::function<bool()>& is_done);
    /// Runs a call that waits for the kernel.
    auto meanwhile(const auto& call) {
        auto result = std::async(std::launch::async, call);
        serve_until([&] { return result.wait_for(0s) == std::future_status::ready; });
        return result.get();
    }

    Octets ping_buffer;
    std::vector<LnetMessage> pings, pushes;

private:
    struct Rail {
        Host* host;
        std::size_t taken = 0;
    };

    [[nodiscard]] bool is_mine(const ry_process& process) const { return process.nid.address[3] == node_; }
    void take_arrivals();
    void take(const LnetMessage& message);
    void send_as_captured(LnetMessage message);
    void expect_as_captured(const LnetMessage& captured);

    std::uint8_t node_ = 0;
    std::vector<LnetMessage> script_;
    std::vector<Rail> rails_;
    std::list<LnetMessage> inbox_;
    std::vector<wire::Handle> asked_;
    /// From the numbers that the captured peer picked to those that the node did.
    std::map<std::uint64_t, wire::Handle> handles_;
    std::map<std::uint64_t, std::uint64_t> ids_;
};

}  // namespace railyard::test
