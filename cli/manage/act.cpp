// The verbs that act on a running node and leave its config as it is.
#include "cli/context.hpp"
#include "cli/manage/verbs.hpp"
#include "cli/values.hpp"

namespace railyard::cli {
namespace {

Report told(Context& context, const char* what, Json::Object arguments) {
    arguments.push_back({"interface", context.arguments().value("--if")});
    context.running().tell(what, std::move(arguments));
    return Report::done();
}

}  // namespace

Report drain_interface(Context& context) { return told(context, "drain", {{"drained", true}}); }

Report resume_interface(Context& context) { return told(context, "drain", {{"drained", false}}); }

Report command_driver(Context& context) {
    const std::vector<std::string> words = context.arguments().values("WORDS");
    return told(context, "command", {{"words", Json::List(words.begin(), words.end())}});
}

Report add_fault(Context& context) {
    const Arguments& arguments = context.arguments();
    const auto nanoseconds = [&](const char* flag, Duration usual) {
        const auto text = arguments.value(flag);
        return (text ? parse_seconds(*text, flag).value() : usual).count();
    };
    const auto percent = parse_count(arguments.value("--percent").value_or("100"), "--percent", 100).value();
    return told(context, "inject",
                {{"kind", arguments.required("KIND")},
                 {"nid", arguments.value("--nid")},
                 {"share", percent / 100.0},
                 {"delay_ns", nanoseconds("--delay", {})},
                 {"lasts_ns", nanoseconds("--seconds", Fault{}.lasts)}});
}

Report delete_faults(Context& context) { return told(context, "heal", {}); }

}  // namespace railyard::cli
