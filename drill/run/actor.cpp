#include "drill/run/actor.hpp"

#include <poll.h>
#include <sys/signalfd.h>

#include <array>
#include <bit>
#include <csignal>
#include <set>

#include "drill/lab/enclosure.hpp"
#include "drill/load/operations.hpp"
#include "drill/load/stream.hpp"
#include "railyard/fault.hpp"

namespace railyard::drill {
namespace {

constexpr int count_every_ms = 20;

/// Enough to keep the rails busy, and little enough to drain at once.
Bytes stream_window(const Topology& topology) {
    Rate total;
    for (const Rail& rail : topology.rails) total = total + (rail.rate == Rate{} ? 100_gbit : rail.rate);
    return std::clamp(Bytes{std::bit_ceil((total * Duration{100ms}).count())}, 1_MiB, 32_MiB);
}

class Actor {
public:
    Actor(const Plan& plan, std::size_t host, std::span<const Job> jobs, const Channel& channel)
        : plan_{plan}, host_{host}, jobs_{jobs}, channel_{channel} {}
    Actor(const Actor&) = delete;
    Actor& operator=(const Actor&) = delete;
    ~Actor() {
        if (node_) node_->stop();
    }

    void start() {
        if (!plan_.is_real()) settle_in_namespace(Network{plan_.topology}.namespace_of(host_));
        if (!plan_.has_piped_workload(host_)) {
            const LogSink log = [this](LogLevel level, std::string_view text) {
                if (level == LogLevel::debug) return;
                const Word word{
                    .kind = Word::Kind::logged, .index = lines_dropped_, .when = clock_now(), .level = level};
                lines_dropped_ = channel_.say(word, text) ? 0 : lines_dropped_ + 1;
            };
            node_.emplace(Node::start(plan_.topology.hosts[host_].config, {.log = log}).value());
        }
        for (const Job& job : jobs_) {
            if (job.workload.to == host_) receive(job);
        }
        channel_.say({Word::Kind::ready}, node_ ? node_->address().to_string(node_->net_types()) : "");
    }

    void obey_until(int stop_signal) {
        std::array<pollfd, 2> watched{{{stop_signal, POLLIN, 0}, {channel_.descriptor(), POLLIN, 0}}};
        while (watched[0].revents == 0 && (watched[1].revents & POLLHUP) == 0) {
            ::poll(watched.data(), watched.size(), plan_.is_real() ? count_every_ms : -1);
            while (const auto said = channel_.hear()) obey(said->word, said->text);
            if (plan_.is_real()) count();
        }
    }

private:
    [[nodiscard]] Node& node() {
        if (!node_) throw Failure{{Errc::invalid_argument, "this host runs commands, and has no node"}};
        return *node_;
    }

    /// A stream that broke with this host's last process is not opened again.
    [[nodiscard]] static bool is_spent(const Job& job) {
        return job.workload.kind == Work::stream && job.ledger.submitted() != 0;
    }

    void receive(const Job& job) {
        if (is_spent(job)) return;
        roles_.push_back(job.workload.is_piped() ? start_piped_reader(job)
                         : job.workload.kind == Work::stream
                             ? start_reader(job, node(), stream_window(plan_.topology))
                             : start_target(job, node()));
    }

    void launch(const Job& job, std::string_view address) {
        if (is_spent(job)) return;
        if (job.workload.is_piped()) return roles_.push_back(start_piped_writer(job));
        const PeerId peer = node().add_peer(address).value();
        roles_.push_back(job.workload.kind == Work::stream
                             ? start_writer(job, node(), peer, stream_window(plan_.topology))
                             : start_initiator(job, node(), peer));
    }

    void obey(const Word& word, std::string_view text) {
        if (word.kind == Word::Kind::launch) return launch(jobs_[word.index], text);
        const bool begins = word.kind == Word::Kind::begin_fault;
        if (plan_.faults[word.index].kind == Damage::drain) {
            Config config = plan_.topology.hosts[host_].config;
            config.forwarding = !begins;
            node().reconfigure(config).value();
        } else if (begins) {
            injected_.insert(word.index);
            inject(plan_.faults[word.index]);
        } else {
            injected_.erase(word.index);
            node().end_faults();
            for (const std::size_t other : injected_) inject(plan_.faults[other]);
        }
        channel_.say({Word::Kind::obeyed});
    }

    void inject(const PlannedFault& fault) {
        if (!fault.peer) return inject(fault, std::nullopt);
        std::set<Nid> nids{*fault.peer};
        const NodeStatus status = node().status();
        for (const PeerStatus& peer : status.peers) {
            const std::vector<Nid>& own = peer.address.nids;
            if (std::ranges::count(own, *fault.peer) != 0) nids.insert(own.begin(), own.end());
        }
        for (const Nid& nid : nids) inject(fault, nid);
    }

    /// The conductor ends it. The expiry is for when it cannot.
    void inject(const PlannedFault& fault, const std::optional<Nid>& peer) {
        constexpr Duration margin = 120s;
        const auto phases = static_cast<Duration::rep>(plan_.marks.size());
        const Duration longest = fault.lasts.value_or(plan_.length) + plan_.patience * phases + margin;
        node()
            .inject({.kind = fault.kind == Damage::drop    ? FaultKind::drop
                             : fault.kind == Damage::delay ? FaultKind::delay
                                                           : FaultKind::down,
                     .interface = fault.part.rail ? plan_.topology.rails[*fault.part.rail].name : "",
                     .peer = peer,
                     .share = fault.percent / 100,
                     .delay = fault.delay,
                     .lasts = std::min(longest, Ledger::span)})
            .value();
    }

    void count() {
        const NodeStatus status = node().status();
        for (std::size_t port = 0; port < plan_.topology.ports.size(); ++port) {
            Word word{.kind = Word::Kind::counted, .index = port};
            for (const InterfaceStatus& interface : status.interfaces) {
                if (interface.name != plan_.topology.ports[port].device) continue;
                word.traffic.sent += interface.sent;
                word.traffic.received += interface.received;
            }
            channel_.say(word);
        }
    }

    const Plan& plan_;
    std::size_t host_;
    std::span<const Job> jobs_;
    const Channel& channel_;
    std::size_t lines_dropped_ = 0;  // Belongs to the node's loop.
    std::optional<Node> node_;
    std::vector<std::unique_ptr<Role>> roles_;
    std::set<std::size_t> injected_;
};

}  // namespace

int act(const Plan& plan, std::size_t host, std::span<const Job> jobs, const Channel& channel) try {
    std::signal(SIGPIPE, SIG_IGN);
    sigset_t terminate;
    ::sigemptyset(&terminate);
    ::sigaddset(&terminate, SIGTERM);
    ::pthread_sigmask(SIG_BLOCK, &terminate, nullptr);
    const platform::Descriptor stop_signal{::signalfd(-1, &terminate, SFD_CLOEXEC)};
    if (!stop_signal) throw Failure{platform::system_error("cannot watch for signals")};

    Actor actor{plan, host, jobs, channel};
    actor.start();
    actor.obey_until(stop_signal.get());
    return 0;
} catch (const Failure& failure) {
    channel.say({.kind = Word::Kind::failed, .code = failure.error().code}, failure.error().to_string());
    return 1;
}

}  // namespace railyard::drill
