#include "drill/plan/read_workloads.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace railyard::drill {
namespace {

constexpr Bytes word_size = 8_B;

void read_load(const Table& table, Workload& workload) {
    const auto size = table.count("size", word_size.count(), max_message.count());
    if (size) workload.size = Bytes{*size};
    const auto fitting = static_cast<std::uint32_t>(max_in_flight.count() / workload.size.count());
    workload.concurrency = table.count("concurrency", 1, std::min(max_in_flight_messages, fitting))
                               .value_or(std::min(workload.concurrency, fitting));
    if (table.has("rate_mbit") && table.has("per_second"))
        table.refuse("per_second", "this workload has two rates", "keep `rate_mbit` or `per_second`");
    if (const auto rate = table.rate("rate_mbit", 0))
        workload.interval = *rate == Rate{} ? Duration{} : workload.size / *rate;
    if (const auto count = table.count("per_second", 1, 10'000'000))
        workload.interval = Duration{1s} / *count;
    workload.may_fail = table.flag("may_fail").value_or(false);
}

Workload read_real_workload(const Table& table) {
    table.allow_only({"size", "concurrency", "rate_mbit", "per_second", "may_fail"});
    Workload workload = gentle_echo();
    const Rate gentle = Rate::of(workload.size, workload.interval);
    read_load(table, workload);
    if (!table.has("rate_mbit") && !table.has("per_second")) workload.interval = workload.size / gentle;
    return workload;
}

/// The first host that is no router, other than `taken`.
std::size_t usual_end(const Table& table, const Topology& topology, std::optional<std::size_t> taken) {
    for (std::size_t host = 0; host < topology.hosts.size(); ++host) {
        if (host != taken && !topology.hosts[host].config.forwarding) return host;
    }
    table.refuse({}, "a workload needs two hosts", "add a [[host]], or name them in `from` and `to`");
}

Workload read_lab_workload(const Table& table, const Topology& topology) {
    const Names kinds{"stream", "messages", "get", "atomics"};
    const std::size_t kind = table.choice("kind", kinds).value_or(0);
    Workload workload{.name = {}, .kind = static_cast<Work>(kind)};
    Names keys{"kind", "name", "from", "to", "rate_mbit", "per_second", "may_fail"};
    if (workload.kind != Work::atomics) keys.emplace_back("size");
    if (workload.kind != Work::stream) keys.emplace_back("concurrency");
    if (workload.kind == Work::stream) keys.insert(keys.end(), {"send", "receive"});
    table.allow_only(keys);

    const auto from = table.choice("from", names_of(topology.hosts));
    const auto named_to = table.choice("to", names_of(topology.hosts));
    workload.from = from ? *from : usual_end(table, topology, named_to);
    const std::size_t to = named_to ? *named_to : usual_end(table, topology, workload.from);
    if (to == workload.from) table.refuse("to", "this workload stays on one host", "name another in `to`");
    workload.to = to;
    workload.name = table.text("name").value_or(fmt::format(
        "{} from {} to {}", kinds[kind], topology.hosts[workload.from].name, topology.hosts[to].name));

    if (workload.kind == Work::messages) workload.size = 1_KiB;
    if (workload.kind == Work::atomics) workload.size = word_size;
    read_load(table, workload);
    workload.send = table.text("send").value_or("");
    workload.receive = table.text("receive").value_or("");
    if (workload.send.empty() != workload.receive.empty())
        table.refuse({}, "this workload has a command for one end only", "give both `send` and `receive`");
    return workload;
}

}  // namespace

Workload gentle_echo() {
    constexpr Bytes size = 16_KiB;
    return {.name = "echoes from the peer", .kind = Work::echo, .size = size, .interval = size / 10_mbit};
}

void read_workloads(const Table& file, Plan& plan) {
    const conf::Value nothing{.line = file.value().line};
    std::vector<Table> tables = file.tables("workload", plan.is_real() ? 1 : max_workloads);
    if (tables.empty()) tables.emplace_back(nothing, "[[workload]]", file.file());
    for (const Table& table : tables) {
        Workload workload =
            plan.is_real() ? read_real_workload(table) : read_lab_workload(table, plan.topology);
        if (std::ranges::count(plan.workloads, workload.name, &Workload::name) != 0)
            table.refuse("name", "there is a " + workload.name + " already", "give this one another `name`");
        plan.workloads.push_back(std::move(workload));
    }
    for (std::size_t index = 0; index < tables.size(); ++index) {
        const Workload& workload = plan.workloads[index];
        if (workload.is_piped() || !workload.to) continue;
        if (plan.has_piped_workload(workload.from) || plan.has_piped_workload(*workload.to)) {
            tables[index].refuse({}, "a host that runs `send` or `receive` has no node for this workload",
                                 "give it hosts of its own");
        }
    }
}

}  // namespace railyard::drill
