#include "cluster/survey.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <iomanip>
#include <map>
#include <sstream>

#include "platform/links.hpp"
#include "services/selftest/single_path.hpp"

namespace railyard::cluster {
namespace {

/// For the slowest rank to start, beyond what its load may take.
constexpr Duration start_allowance = 120s;

/// Rails are told apart by their net and their place in it. The default is all of them together.
struct RailKey {
    std::string net{};
    std::size_t place = 0;
    friend bool operator==(const RailKey&, const RailKey&) = default;
};

/// What a rank says of its node on one rail.
struct Offer {
    std::string address{};
    Port port{};
};

std::string encode(const Offer& offer) {
    std::ostringstream text;
    text << std::quoted(offer.address) << std::quoted(offer.port.interface) << std::quoted(offer.port.nids)
         << std::quoted(offer.port.fault) << offer.port.speed.bits_per_second();
    return text.str();
}

std::optional<Offer> decode_offer(const std::string& words) {
    std::istringstream text{words};
    Offer offer;
    double speed = 0;
    text >> std::quoted(offer.address) >> std::quoted(offer.port.interface) >> std::quoted(offer.port.nids) >>
        std::quoted(offer.port.fault) >> speed;
    offer.port.speed = Rate::from_bits_per_second(speed);
    return text ? std::optional{offer} : std::nullopt;
}

/// Its name, and its network namespace: containers may share a name and have rails of their own.
std::string host_identity() {
    std::array<char, HOST_NAME_MAX + 1> name{};
    ::gethostname(name.data(), name.size() - 1);
    return fmt::format("{} {}", name.data(), platform::network_namespace());
}

/// A net for health traffic takes no load. With no other it stays, for the node to refuse.
Config with_working_nets(const Config& written) {
    Config config = selftest::on_this_host(written);
    if (!std::ranges::all_of(config.nets, &NetConfig::health_only))
        std::erase_if(config.nets, [](const NetConfig& net) { return net.health_only; });
    return config;
}

std::string list_rails(const Config& config) {
    std::ostringstream text;
    for (const NetConfig& net : config.nets) {
        for (std::size_t place = 0; place < std::max<std::size_t>(net.interfaces.size(), 1); ++place)
            text << std::quoted(net.name) << place << ' ';
    }
    return text.str();
}

/// Empty if the config lacks that rail.
std::optional<Config> narrowed(Config config, const RailKey& rail) {
    if (config.pid == Pid::lustre) config.pid = Pid::automatic;  // Ranks may share a host, also with Lustre.
    config.forwarding = false;
    config.routes.clear();
    if (rail.net.empty()) return config;
    const auto found = std::ranges::find(config.nets, rail.net, &NetConfig::name);
    if (found == config.nets.end() || rail.place >= std::max<std::size_t>(found->interfaces.size(), 1))
        return std::nullopt;
    return selftest::with_one_interface(config, *found, rail.place);
}

/// One rank's node on one rail, which answers the others for as long as it lives.
class Station {
public:
    Station(const Config& config, const NodeOptions& options) {
        if (const auto& named = config.nets.front().interfaces; !named.empty())
            offer_.port.interface = named.front().name;
        try {
            start(config, options);
        } catch (const Failure& failure) {
            offer_.port.fault = failure.error().cause;
        }
    }

    [[nodiscard]] const Offer& offer() const { return offer_; }

    /// The rate in bits a second, and the fault if there was one.
    [[nodiscard]] std::pair<double, std::string> load(const Offer& target, const selftest::Plan& plan) {
        if (!node_) return {0, offer_.port.fault};
        const auto peer = node_->add_peer(target.address);
        const auto measured = peer ? selftest::run(*node_, *peer, plan) : peer.error();
        if (!measured) return {0, std::string{describe(measured.error().code)}};
        const std::optional<Error>& error = measured->first_error;
        return {measured->mbit_per_s * 1e6, std::string{error ? describe(error->code) : ""}};
    }

private:
    void start(const Config& config, const NodeOptions& options) {
        Node& node = node_.emplace(Node::start(config, options).value());
        server_ = selftest::Server::start(node).value();
        const Address address = node.address();
        offer_.address = address.to_string(node.net_types());
        offer_.port.nids = Address{.nids = address.nids}.to_string(node.net_types());

        auto interfaces = node.status().interfaces;
        std::erase_if(interfaces, [](const InterfaceStatus& each) { return each.nid == Nid::loopback(); });
        offer_.port.interface = interfaces.at(0).name;
        offer_.port.speed = interfaces.front().speed;
        if (std::ranges::count(interfaces, InterfaceState::up, &InterfaceStatus::state) == 0)
            offer_.port.fault = fmt::format("its state is '{}'", describe(interfaces.front().state));
    }

    Offer offer_;
    std::optional<Node> node_;
    std::optional<selftest::Server> server_;
};

class Surveyor {
public:
    Surveyor(Job& job, const Plan& plan)
        : job_{job},
          plan_{plan},
          patience_{start_allowance + plan.load.duration + 3 * plan.load.timeout},
          survey_{.pattern = plan.pattern} {}

    std::optional<Survey> run(const Config& config, const NodeOptions& options) {
        job_.publish("host", host_identity());
        job_.publish("rails", list_rails(config));
        job_.meet(patience_);
        find_hosts();
        for (const RailKey& rail : find_rails()) {
            std::optional<Station> station;
            if (const auto narrow = narrowed(config, rail)) station.emplace(*narrow, options);
            measure(station);
            if (job_.rank() == 0) survey_.rails.push_back(collect(rail));
            ++step_;
        }
        job_.meet(patience_);  // What a rank has published may end with it.
        return job_.rank() == 0 ? std::optional{std::move(survey_)} : std::nullopt;
    }

private:
    void find_hosts() {
        std::vector<Host>& hosts = survey_.hosts;
        std::map<std::string, std::size_t> known;
        for (Rank rank = 0; rank < job_.size(); ++rank) {
            const std::string identity = job_.read(rank, "host");
            const auto [entry, is_new] = known.emplace(identity, hosts.size());
            if (is_new) hosts.push_back({identity.substr(0, identity.rfind(' ')), {}});
            hosts[entry->second].ranks.push_back(rank);
        }
        // With no other host to load, as when trying it out, each rank stands for one.
        if (hosts.size() > 1) return;
        hosts.resize(job_.size(), Host{hosts.front().name, {}});
        for (Rank rank = 0; rank < job_.size(); ++rank) hosts[rank].ranks = {rank};
    }

    std::vector<RailKey> find_rails() {
        std::vector<RailKey> rails;
        for (const Host& host : survey_.hosts) {
            std::istringstream text{job_.read(host.ranks.front(), "rails")};
            for (RailKey rail; text >> std::quoted(rail.net) >> rail.place;) {
                if (std::ranges::count(rails, rail) == 0) rails.push_back(rail);
            }
        }
        if (rails.size() > 1) rails.emplace_back();
        return rails;
    }

    [[nodiscard]] Schedule schedule() const { return {plan_.pattern, survey_.hosts.size()}; }
    [[nodiscard]] std::string key(std::string_view what) const { return fmt::format("{}.{}", what, step_); }
    std::optional<Offer> offer_of(Rank rank) { return decode_offer(job_.read(rank, key("offer"))); }

    /// The ranks of one host spread over those of the other.
    std::optional<Offer> target_in(std::size_t round) {
        for (std::size_t host = 0; host < survey_.hosts.size(); ++host) {
            const std::vector<Rank>& here = survey_.hosts[host].ranks;
            const auto self = std::ranges::find(here, job_.rank());
            const auto target = self == here.end() ? std::nullopt : schedule().target(round, host);
            if (!target) continue;
            const std::vector<Rank>& there = survey_.hosts[*target].ranks;
            return offer_of(there[(host + static_cast<std::size_t>(self - here.begin())) % there.size()]);
        }
        return std::nullopt;
    }

    void measure(std::optional<Station>& station) {
        job_.publish(key("offer"), station ? encode(station->offer()) : "none");
        job_.meet(patience_);
        std::ostringstream results;
        for (std::size_t round = 0; round < schedule().rounds(); ++round) {
            if (round > 0) job_.meet(patience_);
            const auto target = target_in(round);
            if (!station || !target || !station->offer().port.fault.empty() || !target->port.fault.empty())
                continue;
            const auto [rate, fault] = station->load(*target, plan_.load);
            results << round << ' ' << rate << std::quoted(fault);
        }
        job_.publish(key("flows"), results.str() + " end");
        job_.meet(patience_);
    }

    Rail collect(const RailKey& which) {
        Rail rail{.name = which.net.empty() ? "all rails" : "", .net = which.net};
        for (std::size_t host = 0; host < survey_.hosts.size(); ++host) {
            std::optional<Port>& port = rail.ports.emplace_back();
            for (const Rank rank : survey_.hosts[host].ranks) {
                const auto offer = offer_of(rank);
                if (offer && (!port || !offer->port.fault.empty())) port = offer->port;
            }
            if (port && rail.name.empty()) rail.name = fmt::format("{}({})", which.net, port->interface);
            collect_flows(host, rail.flows);
        }
        return rail;
    }

    void collect_flows(std::size_t host, std::vector<Flow>& flows) {
        std::map<std::size_t, Flow> by_round;
        for (const Rank rank : survey_.hosts[host].ranks) {
            std::istringstream text{job_.read(rank, key("flows"))};
            std::size_t round = 0;
            double rate = 0;
            for (std::string fault; text >> round >> rate >> std::quoted(fault);) {
                Flow& flow = by_round[round];
                flow.from = host;
                flow.to = schedule().target(round, host).value_or(host);
                flow.rate = flow.rate + Rate::from_bits_per_second(rate);
                if (!fault.empty()) flow.fault = fault;
            }
        }
        for (auto& [round, flow] : by_round) flows.push_back(std::move(flow));
    }

    Job& job_;
    const Plan& plan_;
    Duration patience_;
    Survey survey_;
    std::size_t step_ = 0;
};

}  // namespace

std::optional<Survey> survey(Job& job, const Config& config, const NodeOptions& options, const Plan& plan) {
    if (job.size() < 2)
        throw Failure{{Errc::invalid_argument, "the job has only one rank", "start two or more, with `-n`"}};
    return Surveyor{job, plan}.run(with_working_nets(config), options);
}

}  // namespace railyard::cluster
