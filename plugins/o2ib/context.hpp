// What an interface keeps whether or not it has an adapter, and its line to the engine.
#pragma once

#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "plugins/kit/notes.hpp"
#include "plugins/kit/watch.hpp"
#include "plugins/o2ib/transfer.hpp"

namespace railyard::o2ib {

using kit::Watch;

class Context {
public:
    Context(const ry_host& its_host, const ry_start& start)
        : host{its_host}, settings{start.settings}, serial{static_cast<std::uint32_t>(start.random)} {}

    void log(ry_log_level level, const std::string& text) const { host.log(&host, level, text.c_str()); }
    /// What a link that starts now calls itself.
    [[nodiscard]] Stamp stamp() const { return make_stamp(self.pid, serial); }

    static void attach(Transfer& transfer, ry_msg& msg) {
        transfer.msg = &msg;
        msg.scratch[0] = reinterpret_cast<std::uintptr_t>(&transfer);
    }
    /// Null if the message only waits to be finalized.
    [[nodiscard]] static Transfer* transfer_of(const ry_msg& msg) {
        return reinterpret_cast<Transfer*>(msg.scratch[0]);  // NOLINT(performance-no-int-to-ptr)
    }

    // The engine hears of these at the end of a poll.

    void report(const ry_process& peer, Fault fault) { notes_.add(peer, std::move(fault)); }
    void finalize(ry_msg& msg, ry_outcome outcome, std::uint32_t fetched = 0) {
        msg.scratch[0] = 0;
        endings_.push_back({&msg, outcome, fetched});
    }
    /// The transfer goes on without its message.
    void let_go(Transfer& transfer, ry_outcome outcome, std::uint32_t fetched = 0) {
        if (transfer.msg != nullptr) finalize(*std::exchange(transfer.msg, nullptr), outcome, fetched);
    }
    void finish(Transfer& transfer, ry_outcome outcome, std::uint32_t fetched = 0) {
        let_go(transfer, outcome, fetched);
        transfers.recycle(transfer);
    }

    [[nodiscard]] bool has_news() const { return !notes_.empty() || !endings_.empty(); }
    void tell_engine() {
        notes_.tell(host);
        for (const Ending& ending : endings_)
            host.finalize(&host, ending.msg, ending.outcome, ending.fetched);
        endings_.clear();
    }

    const ry_host& host;
    const Settings settings;
    ry_process self{};
    TimePoint now{};
    /// Rises whenever a link ends. Its next connection then shows the peer that the old ones are dead,
    /// even if their disconnects were lost.
    std::uint32_t serial;
    Transfers transfers;
    Tally tally;

private:
    struct Ending {
        ry_msg* msg;
        ry_outcome outcome;
        std::uint32_t fetched;
    };

    kit::Notes notes_;
    std::vector<Ending> endings_;
};

}  // namespace railyard::o2ib
