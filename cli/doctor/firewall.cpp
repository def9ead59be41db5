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

/// Whether a port, or a range such as 1-1023 or 1:1023, after `dport` holds it.
bool names_port(const std::string& line, std::uint32_t port) {
    const auto at = line.find("dport");
    std::istringstream text{at == std::string::npos ? "" : line.substr(line.find(' ', at) + 1)};
    for (std::uint32_t first = 0; text.good();) {
        if (std::string_view{"{ ,"}.find(static_cast<char>(text.peek())) != std::string_view::npos) {
            text.get();
        } else if (text >> first) {
            std::uint32_t last = first;
            if (text.peek() == '-' || text.peek() == ':') text.ignore() >> last;
            if (first <= port && port <= last) return true;
        }
    }
    return false;
}

/// The lines that can bear on a TCP call to this host. A chain with no hook may be jumped to from the input.
std::vector<std::string> input_rules(const std::string& all) {
    std::vector<std::string> rules;
    bool is_other_chain = false;
    std::istringstream text{all};
    for (std::string line; std::getline(text, line);) {
        const std::set<std::string> words = words_of(line);
        const bool is_outward =
            words.contains("output") || words.contains("forward") || words.contains("postrouting");
        if (words.contains("chain") || words.contains("hook") || line.starts_with('*'))
            is_other_chain = is_outward;
        line.erase(0, line.find_first_not_of(" \t"));
        if (!is_other_chain && !is_outward && !words.contains("udp") && !words.contains("invalid"))
            rules.push_back(line);
    }
    return rules;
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
    std::string doubtful;
    for (const std::string& line : input_rules(modern.value_or("") + legacy.value_or(""))) {
        const std::set<std::string> words = words_of(line);
        const bool stops = words.contains("drop") || words.contains("reject");
        const bool is_ours = names_port(line, port);
        if (is_ours && stops)
            return into.push_back({"firewall", State::failed, "this rule stops callers: " + line, cure});
        if (is_ours && words.contains("accept"))
            return into.push_back({"firewall", State::ok, "this rule lets callers in: " + line});
        if (stops && doubtful.empty() && line.find("dport") == std::string::npos) doubtful = line;
    }
    if (doubtful.empty())
        return into.push_back({"firewall", State::ok, fmt::format("no rule stops port {}", port)});
    into.push_back({"firewall", State::warning,
                    fmt::format("no rule opens port {}, and this one may stop callers: {}", port, doubtful),
                    cure});
}

}  // namespace railyard::cli
