#include "cli/manage/verbs.hpp"

#include <array>

namespace railyard::cli {

std::span<const VerbGroup> verb_groups() {
    static constexpr std::array<VerbGroup, 7> groups{
        {{"net", "The running node's nets and interfaces"},
         {"peer", "The running node's peers"},
         {"route", "The running node's routes"},
         {"udsp", "The running node's selection policy"},
         {"fault", "Faults inside the running node, for rehearsals"},
         {"stats", "The running node's counters"},
         {"global", "The running node's settings"}}};
    return groups;
}

std::span<const Verb> verbs() {
    using Option = Verb::Option;
    constexpr Option yaml{"--yaml", nullptr, "Print it in the shape of lnetctl's output"};
    constexpr Option net{"--net", "NET", "Such as tcp1", true};
    constexpr Option interface{"--if", "NAME", "The interface", true};
    constexpr Option gateway{"--gateway", "NID", "On one of this node's nets", true};
    constexpr Option priority{"--priority", "N", "0 is the best (0)"};
    static const std::vector<Verb> table{
        {"net",
         "show",
         "Each interface; with -v, what its driver shows",
         show_nets,
         {{"--net", "NET", "Only this net"}, yaml}},
        {"net",
         "add",
         "Start interfaces",
         add_net,
         {net,
          {"--if", "NAME,NAME", "The interfaces", true},
          {"--set", "TUNABLE=VALUE...", "For a net that is new"}}},
        {"net",
         "del",
         "Drain interfaces, and stop them",
         delete_net,
         {net, {"--if", "NAME,NAME", "By default, all"}}},
        {"net", "drain", "Move all work off an interface, for maintenance", drain_interface, {interface}},
        {"net", "resume", "Use a drained interface again", resume_interface, {interface}},
        {"net",
         "command",
         "Give an interface's driver a command, such as `switch ib1` to a bond",
         command_driver,
         {interface, {"WORDS", "...", "See the plugin's page", true}}},

        {"peer",
         "show",
         "Each peer; with -v, each path",
         show_peers,
         {{"--nid", "NID", "Only this peer"}, yaml}},
        {"peer",
         "add",
         "Say that these NIDs are one node",
         add_peer,
         {{"--prim_nid,--prim-nid", "[PID-]NID", "By default, the first of --nid"},
          {"--nid", "NID,NID", "Its NIDs"}}},
        {"peer",
         "del",
         "Take back what was configured",
         delete_peer,
         {{"--prim_nid,--prim-nid", "[PID-]NID", "The peer", true}, {"--nid", "NID,NID", "By default, all"}}},

        {"route",
         "show",
         "Each route and its state",
         show_routes,
         {{"--net", "NET", "Only to this net"}, yaml}},
        {"route",
         "add",
         "Reach a net through a gateway",
         add_route,
         {net, gateway, {"--hop,--hops", "N", "Routers on the way"}, priority}},
        {"route", "del", "Remove a route", delete_route, {net, gateway}},

        {"udsp", "show", "The rules, in their order", show_udsp, {yaml}},
        {"udsp",
         "add",
         "Add a rule",
         add_udsp,
         {{"--src", "RANGE", "Local nets or NIDs"},
          {"--dst", "RANGE", "Nets or NIDs of peers"},
          {"--rte", "RANGE", "Gateways"},
          priority,
          {"--idx", "N", "Its place; by default, last"}}},
        {"udsp",
         "del",
         "Remove a rule",
         delete_udsp,
         {{"--idx", "N", "Its place"}, {"--all", nullptr, "Remove all"}}},

        {"fault", "show", "The faults that are in force", show_faults},
        {"fault",
         "add",
         "Begin a fault, which ends by itself",
         add_fault,
         {{"KIND", "", "drop, delay or down", true},
          {"--if", "NAME", "By default, all interfaces"},
          {"--nid", "NID", "Only to and from this next hop"},
          {"--percent", "N", "Of the messages (100)"},
          {"--delay", "SECONDS", "How late each message leaves"},
          {"--seconds", "SECONDS", "How long it lasts (60)"}}},
        {"fault", "del", "End all faults", delete_faults},

        {"stats", "show", "The counters", show_stats, {yaml}},
        {"global", "show", "The keys of [node]", show_global, {yaml}},
        {"set",
         nullptr,
         "Change one of the running node's settings",
         set_global,
         {{"KEY", "", "One that `railyard global` shows", true}, {"VALUE", "", "Its new value", true}}},
        {"export",
         nullptr,
         "Print its config as TOML",
         export_running,
         {{"--yaml", nullptr, "As `lnetctl import` takes it"}}},
        {"why",
         nullptr,
         "Why each path is or is not in use, and what has happened to it",
         explain_paths,
         {{"NID", "", "Only this peer"}}},
        {"top",
         nullptr,
         "The running node's rails, live",
         show_top,
         {{"--interval", "SECONDS", "Between pictures (1)"}, {"--count", "N", "Stop after so many"}}},
    };
    return table;
}

}  // namespace railyard::cli
