#include "importer/site.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "conf/wording.hpp"
#include "importer/words.hpp"

namespace railyard::importer {

void Notes::add(Note note) {
    if (list_.size() > max_items) return;
    if (!seen_.insert(note.key.empty() ? note.text : note.place + note.key + note.text).second) return;
    if (list_.size() == max_items)
        note = {note.place, fmt::format("notes past the limit of {} are not shown", max_items)};
    list_.push_back(std::move(note));
}

void set(std::vector<TunableConfig>& settings, TunableConfig setting, Notes& notes) {
    const auto earlier = std::ranges::find(settings, setting.name, &TunableConfig::name);
    if (earlier == settings.end()) {
        if (settings.size() == max_items) {
            refuse(setting.place, fmt::format("there are more than the limit of {} settings", max_items),
                   "check that this is the right file");
        }
        settings.push_back(std::move(setting));
        return;
    }
    if (earlier->value != setting.value) {
        notes.add(
            {earlier->place,
             fmt::format("{} is replaced at {}",
                         conf::quote(earlier->name + "=" + conf::to_toml(earlier->value)), setting.place)});
    }
    *earlier = std::move(setting);
}

const TunableConfig* find(const std::vector<TunableConfig>& settings, std::string_view name) {
    const auto found = std::ranges::find(settings, name, &TunableConfig::name);
    return found == settings.end() ? nullptr : &*found;
}

}  // namespace railyard::importer
