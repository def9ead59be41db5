#include "conformance/trial.hpp"

#include <charconv>
#include <filesystem>
#include <span>

#include "conf/wording.hpp"
#include "engine/drivers/loader.hpp"

namespace railyard::conformance {
namespace {

TunableConfig parse_setting(const ry_lnd& driver, const std::string& written) {
    const std::size_t equals = written.find('=');
    if (equals == std::string::npos) {
        throw Failure{
            conf::bad_config("--set", conf::quote(written) + " has no value", "write tunable=value")};
    }
    const std::string name = written.substr(0, equals);
    const std::string text = written.substr(equals + 1);
    for (const ry_tunable& tunable : std::span{driver.tunables, driver.tunable_count}) {
        if (tunable.name == name && tunable.type == RY_TEXT) return {name, text, "--set"};
    }
    if (text == "true" || text == "false") return {name, text == "true", "--set"};
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc{} && end == text.data() + text.size()) return {name, number, "--set"};
    return {name, text, "--set"};
}

std::string net_name(const ry_lnd& driver, const std::string& written) {
    if (written.empty()) return driver.net_types->name;
    std::vector<std::string> served;
    for (const ry_net_type& type : std::span{driver.net_types, driver.net_type_count}) {
        served.emplace_back(type.name);
    }
    const std::string type = written.substr(0, written.find_last_not_of("0123456789") + 1);
    if (std::ranges::count(served, type) != 0) return written;
    throw Failure{conf::bad_config("--net", "this plugin does not serve the net " + conf::quote(written),
                                   conf::suggest(type, served))};
}

}  // namespace

Trial::Trial(Options given, Record& own) : options{std::move(given)}, record{own} {
    record.call.set("its constructors or ry_lnd_entry");
    engine::Plugin plugin = engine::load_plugin(options.file);
    record.call.set("");
    if (!plugin.driver) {
        record.fail(Rule::table, plugin.driver.error().cause + "; " + plugin.driver.error().cure);
    }
    driver_ = *std::move(plugin.driver);
}

Trial::~Trial() { record.call.set("its destructors"); }

const conf::ResolvedNet& Trial::net() {
    if (net_) return *net_;
    NetConfig written{.name = net_name(driver(), options.net), .place = "--net"};
    for (const std::string& name : options.interfaces) {
        const bool is_repeated = !written.interfaces.empty() && written.interfaces.front().name == name;
        if (!name.empty() && !is_repeated) written.interfaces.push_back({name, "--interface"});
    }
    for (const std::string& setting : options.settings) {
        written.tunables.push_back(parse_setting(driver(), setting));
    }
    record.net.set(written.name);
    record.call.set("tune");
    const conf::Resolved resolved = conf::resolve(Config{.nets = {written}}, {&driver_.table, 1}).value();
    record.call.set("");
    return net_.emplace(resolved.nets.front());
}

void Trial::set_scene(const std::string& scene) {
    record.scene.set(scene + ((link_flags & RY_LINK_EXTENDED) != 0 ? ", with RY_LINK_EXTENDED" : ""));
}

void Trial::check_descriptors() {
    std::error_code unknown;
    const std::ptrdiff_t open =
        std::distance(std::filesystem::directory_iterator{"/proc/self/fd", unknown}, {});
    // The first count is the measure: a library may open some on its first use, and keep them for good.
    const std::ptrdiff_t before = descriptors_.value_or(open);
    record.require(open <= before, Rule::leak, "{} more descriptors are open than after the last shutdown",
                   open - before);
    descriptors_ = before;
}

}  // namespace railyard::conformance
