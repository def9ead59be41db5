// Reads the rules as text, which finds the usual mistakes. Only a peer's call proves that a port is open.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdio>
#include <set>
#include <sstream>

#include "cli/doctor/checks.hpp"

namespace railyard::cli {
namespace {

std::optional<std::string> output_of(const char* fixed_command) {
    FILE* pipe = ::popen(fixed_command, "re");
    if (pipe == nullptr) return std::nullopt;
    std::string text;
    std::array<char, 4096> part{};
    while (const std::size_t count = std::fread(part.data(), 1, part.size(), pipe))
        text.append(part.data(), count);
    return ::pclose(pipe) == 0 ? std::optional{text} : std::nullopt;
}

std::set<std::string> words_of(std::string line) {
    for (char& each : line) {
        const auto byte = static_cast<unsigned char>(each);
        each = std::isalnum(byte) != 0 ? static_cast<char>(std::tolower(byte)) : ' ';
    }
    std::istringstream text{line};
    return {std::istream_iterator<std::string>{text}, {}};
}

}  // namespace

void check_firewall(std::uint32_t port, Diagnoses& into) {
    using State = Diagnosis::State;
    const auto modern = output_of("PATH=$PATH:/usr/sbin:/sbin; nft list ruleset 2>/dev/null");
    const auto legacy = output_of("PATH=$PATH:/usr/sbin:/sbin; iptables-save 2>/dev/null");
    if (!modern && !legacy)
        return into.push_back(
            {"firewall", State::skipped, "the rules cannot be read", "run it as root, or from a peer"});

    const std::string cure = fmt::format(
        "allow TCP port {0} in, as by `firewall-cmd --add-port={0}/tcp` or an nft rule `tcp dport {0} "
        "accept`",
        port);
    bool is_closed_by_default = false;
    std::istringstream rules{modern.value_or("") + legacy.value_or("")};
    for (std::string line; std::getline(rules, line);) {
        const std::set<std::string> words = words_of(line);
        const bool stops = words.contains("drop") || words.contains("reject");
        const bool is_ours =
            (words.contains("dport") || words.contains("dports")) && words.contains(std::to_string(port));
        line.erase(0, line.find_first_not_of(" \t"));
        if (is_ours && stops)
            return into.push_back({"firewall", State::failed, "this rule stops callers: " + line, cure});
        if (is_ours && words.contains("accept"))
            return into.push_back({"firewall", State::ok, "this rule lets callers in: " + line});
        is_closed_by_default |= (stops && words.contains("input")) || line.starts_with("reject");
    }
    if (!is_closed_by_default)
        return into.push_back({"firewall", State::ok, fmt::format("no rule stops port {}", port)});
    into.push_back({"firewall", State::warning,
                    fmt::format("input is refused by default, and no rule names port {}", port), cure});
}

}  // namespace railyard::cli
