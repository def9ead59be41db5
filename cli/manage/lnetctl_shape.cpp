#include "cli/manage/lnetctl_shape.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "railyard/address.hpp"

namespace railyard::cli {
namespace {

Json::Object local_ni_shape(const Json& interface) {
    return {{"nid", interface["nid"]},
            {"status", interface["state"].text() == "up" ? "up" : "down"},
            {"interfaces", Json::Object{{"0", interface["name"]}}},
            {"statistics", Json::Object{{"send_count", interface["messages_sent"]},
                                        {"recv_count", interface["messages_received"]}}}};
}

Json::Object peer_ni_shape(const Json& peer, const Json& nid) {
    Json::Object shape{{"nid", nid}, {"state", "NA"}};
    for (const Json& path : peer["paths"].list()) {
        if (path["remote"].text() != nid.text() || path["state"].text() == "unproved") continue;
        if (shape[1].value.text() != "up") shape[1].value = path["state"].text() == "up" ? "up" : "down";
        const Json& credits = path["credits"];
        if (credits["limit"].is_null() || shape.size() > 2) continue;
        shape.insert(shape.end(),
                     {{"max_ni_tx_credits", credits["limit"]},
                      {"available_tx_credits", credits["limit"].integer() - credits["in_use"].integer()},
                      {"min_tx_credits", credits["lowest"]}});
    }
    return shape;
}

/// JSON's scalars are YAML's too. A word that cannot be mistaken goes without its quotes.
std::string yaml_scalar(const Json& value) {
    const std::string& text = value.text();
    const bool is_word = std::ranges::all_of(
        text, [](unsigned char each) { return std::isalnum(each) != 0 || each == '.' || each == '@'; });
    const bool is_nid = text.find('@') != std::string::npos && text.front() != '@';
    const bool is_name = !text.empty() && std::isalpha(static_cast<unsigned char>(text.front())) != 0 &&
                         (std::isdigit(static_cast<unsigned char>(text.back())) != 0 || text == "up" ||
                          text == "down" || Net::parse(text));
    return is_word && (is_nid || is_name) ? text : value.to_string();
}

/// `lead` stands before the first key, in place of `indent`.
void write_mapping(const Json::Object& object, std::string lead, const std::string& indent,
                   std::string& into) {
    for (const auto& [name, value] : object) {
        into += std::exchange(lead, indent) + name + ":";
        const bool is_nested = !value.object().empty() || !value.list().empty();
        into += is_nested ? "\n" : " " + yaml_scalar(value) + "\n";
        write_mapping(value.object(), indent + "    ", indent + "    ", into);
        for (const Json& item : value.list())
            write_mapping(item.object(), indent + "    - ", indent + "      ", into);
    }
}

}  // namespace

std::string show_yaml(const Json::Object& object) {
    std::string text;
    write_mapping(object, "", "", text);
    return text;
}

Json::Object nets_shape(const Json& interfaces) {
    std::vector<std::string> names;
    Json::List nets;
    for (const Json& first : interfaces.list()) {
        const std::string& name = first["net"].text();
        if (std::ranges::count(names, name) > 0) continue;
        names.push_back(name);
        Json::List local;
        for (const Json& each : interfaces.list()) {
            if (each["net"].text() == name) local.emplace_back(local_ni_shape(each));
        }
        nets.emplace_back(Json::Object{{"net type", name}, {"local NI(s)", local}});
    }
    return {{"net", nets}};
}

Json::Object peers_shape(const Json& peers) {
    Json::List list;
    for (const Json& peer : peers.list()) {
        Json::List nids;
        for (const Json& nid : peer["nids"].list()) nids.emplace_back(peer_ni_shape(peer, nid));
        list.emplace_back(Json::Object{
            {"primary nid", peer["primary"]}, {"Multi-Rail", peer["multi_rail"]}, {"peer ni", nids}});
    }
    return {{"peer", list}};
}

Json::Object routes_shape(const Json& routes) {
    Json::List list;
    for (const Json& route : routes.list()) {
        list.emplace_back(Json::Object{{"net", route["net"]},
                                       {"gateway", route["gateway"]},
                                       {"hop", route["hops"].is_null() ? Json(-1) : route["hops"]},
                                       {"priority", route["priority"]},
                                       {"state", route["state"]}});
    }
    return {{"route", list}};
}

Json::Object udsp_shape(const Json& rules) {
    Json::List list;
    for (const Json& rule : rules.list()) {
        Json::Object shape = rule.object();
        shape.back() = {"action", Json::Object{{"priority", rule["priority"]}}};
        list.emplace_back(std::move(shape));
    }
    return {{"udsp", list}};
}

Json::Object stats_shape(const Json& counters) {
    constexpr std::array<std::pair<std::string_view, const char*>, 5> lnet_names{
        {{"messages_sent", "send_count"},
         {"messages_received", "recv_count"},
         {"messages_dropped", "drop_count"},
         {"messages_forwarded", "route_count"},
         {"copies_sent", "resend_count"}}};
    Json::Object shape = counters.object();
    for (auto& [name, value] : shape) {
        for (const auto& [ours, theirs] : lnet_names) {
            if (name == ours) name = theirs;
        }
    }
    return {{"statistics", shape}};
}

Json::Object global_shape(const Json& settings) {
    Json::Object shape = settings.object();
    for (auto& [name, value] : shape) {
        if (std::holds_alternative<bool>(value.value)) value = value.truth() ? 1 : 0;
    }
    return {{"global", shape}};
}

}  // namespace railyard::cli
