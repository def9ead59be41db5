// The subcommands that print a configuration: import, export, init and reference.
#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "cli/commands.hpp"
#include "cli/facts.hpp"
#include "conf/wording.hpp"
#include "conf/write_lnetctl.hpp"
#include "conf/write_toml.hpp"
#include "importer/load.hpp"
#include "importer/reference.hpp"
#include "importer/starter.hpp"
#include "platform/device.hpp"
#include "platform/link_monitor.hpp"
#include "platform/links.hpp"

namespace railyard::cli {
namespace {

/// With --json, the file is one string under `key`.
Report file_report(const Context& context, const char* key, std::string text,
                   std::span<const Error> warnings) {
    Json::List listed;
    for (const Error& warning : warnings) {
        context.warn(warning);
        listed.emplace_back(error_json(warning));
    }
    if (!context.arguments().json) return {std::move(text)};
    return {.json = {{key, std::move(text)}, {"warnings", std::move(listed)}}};
}

importer::HostInterface::Kind hardware_of(const std::string& device) {
    using Kind = importer::HostInterface::Kind;
    constexpr int arphrd_infiniband = 32;
    const std::filesystem::path folder = "/sys/class/net/" + device;
    int type = 0;
    std::ifstream{folder / "type"} >> type;
    if (type == arphrd_infiniband) return Kind::infiniband;
    std::error_code ignored;
    return std::filesystem::exists(folder / "device/infiniband", ignored) ? Kind::roce : Kind::ethernet;
}

}  // namespace

Report import_config(Context& context) {
    const auto sources = importer::read_sources(context.arguments().config_files).value();
    const auto drivers = importer::Drivers::load();
    if (context.arguments().facts) {
        const importer::Site site = importer::gather(sources, drivers.net_types).value();
        for (const Error& warning : importer::as_warnings(site.notes)) context.warn(warning);
        return {Json{facts_json(site)}.to_string() + "\n"};
    }
    importer::Loaded loaded = importer::load(sources, drivers).value();
    if (const auto verified = importer::verify(loaded.config, drivers); !verified) {
        loaded.notes.add({verified.error().place, "a node will refuse this: " + verified.error().cause});
    }
    return file_report(
        context, "toml",
        conf::as_comment("Imported from " + conf::join(context.arguments().config_files)) + loaded.to_toml(),
        loaded.warnings());
}

Report export_config(Context& context) {
    const auto drivers = importer::Drivers::load();
    const auto loaded =
        importer::load(importer::read_sources(context.arguments().config_files).value(), drivers).value();
    importer::verify(loaded.config, drivers).value();
    conf::Export exported = conf::write_lnetctl(loaded.config, drivers.net_types);
    std::vector<Error> warnings = loaded.warnings();
    std::ranges::move(exported.warnings, std::back_inserter(warnings));
    return file_report(context, "yaml", std::move(exported.yaml), warnings);
}

Report init_config(Context& context) {
    const auto monitor = platform::LinkMonitor::create().value();
    std::vector<importer::HostInterface> interfaces;
    for (const std::string& name : platform::interface_names()) {
        const platform::InterfaceState state = monitor.find(name);
        interfaces.push_back(
            {name, state.address ? fmt::format("{}/{}", state.address->to_string(), state.prefix_bits) : "",
             state.is_up,
             Rate::from_bits_per_second(static_cast<double>(platform::bits_per_second(state.device))),
             hardware_of(state.device)});
    }
    return file_report(context, "toml", importer::starter_config(interfaces, importer::Drivers::load()), {});
}

Report show_settings(Context& context) {
    return file_report(context, "markdown", importer::reference_page(importer::Drivers::load().tables), {});
}

}  // namespace railyard::cli
