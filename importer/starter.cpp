#include "importer/starter.hpp"

#include <fmt/core.h>

#include "conf/write_toml.hpp"

namespace railyard::importer {
namespace {

constexpr std::string_view starter_examples = R"(
# A peer's NIDs are learnt on first contact. List them to reach it even if the first is dead by then.
# [[peer]]
# nids = ["198.18.0.2@tcp", "198.18.1.2@tcp"]

# The way to a net that this host is not on.
# [[route]]
# net = "tcp2"
# gateway = "198.18.0.9@tcp"
)";

std::string describe(const HostInterface& interface) {
    std::string text = fmt::format("  {:<16} {}", interface.name,
                                   interface.address.empty() ? "no address" : interface.address);
    if (!interface.is_up) text += ", down";
    if (interface.rate > Rate{}) text += fmt::format(", {:g} Gbit/s", interface.rate.bits_per_second() / 1e9);
    if (interface.kind == HostInterface::Kind::infiniband) text += ", InfiniBand";
    if (interface.kind == HostInterface::Kind::roce)
        text += ", can do RDMA: it may go on an o2ib net instead";
    return text + "\n";
}

std::string starter_net(const char* name, std::span<const std::string> interfaces) {
    if (interfaces.empty()) return {};
    return fmt::format("\n[[net]]\nname = \"{}\"\ninterfaces = {}\n# tunables = {{ peer_credits = 16 }}\n",
                       name, conf::toml_list(interfaces));
}

}  // namespace

std::string starter_config(std::span<const HostInterface> interfaces, const Drivers& drivers) {
    std::string heading =
        "A start for this host. `railyard config check FILE` shows what applies, and\n"
        "`railyard config reference` lists every setting.\n\n"
        "The node listens and sends on every interface of its nets, so remove any that\nis not for its "
        "traffic. This host has:\n";
    std::vector<std::string> tcp;
    std::vector<std::string> o2ib;
    for (const HostInterface& interface : interfaces) {
        if (interface.name == "lo") continue;
        heading += describe(interface);
        const bool is_rdma =
            interface.kind == HostInterface::Kind::infiniband && drivers.serving("o2ib") != nullptr;
        if (interface.is_up && !interface.address.empty()) (is_rdma ? o2ib : tcp).push_back(interface.name);
    }
    if (tcp.empty() && o2ib.empty()) {
        heading += "  nothing that is up and has an address, so the net below reaches only this host\n";
        tcp.emplace_back("lo");
    }
    std::string text = conf::as_comment(heading) + "\n[node]\n";
    for (const char* key : {"pid", "forwarding", "transaction_timeout", "busy_poll"}) {
        const conf::NodeSetting& setting = *conf::find_node_setting(key);
        text += conf::as_comment(setting.help) + "# " + conf::toml_line(key, setting.value_in(Config{}));
    }
    return text + starter_net("o2ib", o2ib) + starter_net("tcp", tcp) + std::string{starter_examples};
}

}  // namespace railyard::importer
