#include "conf/tunables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "conf/wording.hpp"

namespace railyard::conf {
namespace {

std::string text_or_empty(const char* text) { return text == nullptr ? "" : text; }

std::vector<std::string> choices_of(const ry_tunable& tunable) {
    std::vector<std::string> choices;
    if (tunable.choices == nullptr) return choices;
    choices.emplace_back();
    for (const char letter : std::string_view{tunable.choices}) {
        if (letter == '|') {
            choices.emplace_back();
        } else {
            choices.back() += letter;
        }
    }
    return choices;
}

Error refuse(const TunableConfig& written, std::string_view fault, std::string cure) {
    const auto* text = std::get_if<std::string>(&written.value);
    return bad_config(
        written.place,
        fmt::format("`{}` is {}, which is {}", written.name,
                    text != nullptr ? "the text " + quote(*text) : to_toml(written.value), fault),
        std::move(cure));
}

Result<void> assign_integer(Setting& setting, const TunableConfig& written) {
    const ry_tunable& declared = *setting.declared;
    const std::string cure = fmt::format("use {} to {}", declared.least, declared.most);
    const auto* number = std::get_if<std::int64_t>(&written.value);
    if (number == nullptr) return refuse(written, "not an integer", cure);
    if (*number < declared.least || *number > declared.most) return refuse(written, "out of range", cure);
    setting.number = *number;
    return {};
}

Result<void> assign_boolean(Setting& setting, const TunableConfig& written) {
    // LNet writes its switches as 0 and 1.
    const bool on = written.value == Scalar{true} || written.value == Scalar{std::int64_t{1}};
    const bool off = written.value == Scalar{false} || written.value == Scalar{std::int64_t{0}};
    if (!on && !off) return refuse(written, "not a boolean", "use true or false");
    setting.number = on ? 1 : 0;
    return {};
}

Result<void> assign_text(Setting& setting, const TunableConfig& written) {
    const auto* text = std::get_if<std::string>(&written.value);
    if (text == nullptr) return refuse(written, "not a string", "put it in quotes");
    if (text->find('\0') != std::string::npos)
        return refuse(written, "not plain text", "remove the zero byte");
    const std::vector<std::string> choices = choices_of(*setting.declared);
    if (!choices.empty() && std::ranges::count(choices, *text) == 0) {
        return refuse(written, "none of its choices", suggest(*text, choices));
    }
    setting.text = *text;
    return {};
}

std::vector<Setting> tuned(const ry_lnd& driver, const std::vector<Setting>& settings) {
    if (driver.tune == nullptr) return settings;
    std::vector<ry_setting> fitted = to_abi(settings);
    driver.tune(fitted.data());
    std::vector<Setting> result = settings;  // A copy, since `fitted` points into the originals.
    for (std::size_t i = 0; i < result.size(); ++i) {
        result[i].number = fitted[i].number;
        result[i].text = text_or_empty(fitted[i].text);
        result[i].note = text_or_empty(fitted[i].note);
    }
    return result;
}

}  // namespace

Setting default_of(const ry_tunable& tunable) {
    return {&tunable, tunable.default_number, text_or_empty(tunable.default_text)};
}

Result<void> assign(Setting& setting, const TunableConfig& written) {
    setting.written = written;
    if (setting.declared->type == RY_INTEGER) return assign_integer(setting, written);
    if (setting.declared->type == RY_BOOLEAN) return assign_boolean(setting, written);
    return assign_text(setting, written);
}

std::vector<ry_setting> to_abi(std::span<const Setting> settings) {
    std::vector<ry_setting> converted;
    for (const Setting& setting : settings) {
        converted.push_back({.number = setting.number,
                             .text = setting.text.c_str(),
                             .is_set = setting.written ? 1U : 0U,
                             .note = setting.note.empty() ? nullptr : setting.note.c_str()});
    }
    return converted;
}

Result<std::vector<Setting>> assign_all(std::span<const ry_tunable> declared,
                                        std::span<const TunableConfig> written, std::string_view noun,
                                        std::string_view where) {
    std::vector<Setting> settings;
    std::vector<std::string> names;
    for (const ry_tunable& tunable : declared) {
        settings.push_back(default_of(tunable));
        names.emplace_back(tunable.name);
    }
    for (const TunableConfig& tunable : written) {
        const auto index = static_cast<std::size_t>(std::ranges::find(names, tunable.name) - names.begin());
        if (index == names.size()) {
            return bad_config(tunable.place,
                              fmt::format("unknown {} {} {}", noun, quote(tunable.name), where),
                              suggest(tunable.name, names));
        }
        if (const auto assigned = assign(settings[index], tunable); !assigned) return assigned.error();
    }
    return settings;
}

Result<std::vector<Setting>> resolve_tunables(const ry_lnd& driver, std::span<const TunableConfig> written) {
    const auto settings = assign_all({driver.tunables, driver.tunable_count}, written, "tunable",
                                     fmt::format("for the {} driver", driver.name));
    if (!settings) return settings.error();
    return tuned(driver, *settings);
}

Scalar value_of(const Setting& setting) {
    if (setting.declared->type == RY_INTEGER) return setting.number;
    if (setting.declared->type == RY_BOOLEAN) return setting.number != 0;
    return setting.text;
}

std::vector<ry_setting> driver_settings(const ResolvedNet& net) { return to_abi(net.settings); }

}  // namespace railyard::conf
