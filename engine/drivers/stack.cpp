#include "engine/drivers/stack.hpp"

#include <algorithm>
#include <iterator>

#include "conf/tunables.hpp"

namespace railyard::engine {

template <typename Call>
auto Stack::Layer::with_offer(const ry_start& start, const Call& call) const {
    const auto entry = std::ranges::find(entries, start.interface_name, &conf::ResolvedEntry::name);
    if (entry == entries.end()) return call(ry_offer{sizeof(ry_offer), inner, nullptr});
    std::vector<ry_setting> values = conf::to_abi(entry->settings);
    values.emplace_back();  // So that the entry of a table with no keys is not NULL.
    return call(ry_offer{sizeof(ry_offer), inner, values.data()});
}

void Stack::offer(const Wrappers& wrappers, const ry_start& start) {
    for (std::size_t index = wrappers.plugins.size(); index-- > 0;) {
        const ry_lnd& plugin = *wrappers.plugins[index];
        if (plugin.claim == nullptr) continue;
        push(plugin, wrappers.entries);
        const auto claims = [&](const ry_offer& offer) { return plugin.claim(&start, &offer) != 0; };
        if (!layers_.back().with_offer(start, claims)) layers_.pop_back();
    }
}

void Stack::push(const ry_lnd& wrapper, std::span<const conf::ResolvedEntry> entries) {
    const ry_lnd& inner = top();
    Layer& layer = layers_.emplace_back(Layer{wrapper, &inner});
    std::ranges::copy_if(entries, std::back_inserter(layer.entries),
                         [&](const conf::ResolvedEntry& entry) { return entry.table == wrapper.table; });
    layer.net_types = inner.net_types;
    layer.net_type_count = inner.net_type_count;
    layer.tunables = inner.tunables;
    layer.tunable_count = inner.tunable_count;
    layer.tune = inner.tune;
    layer.startup = [](const ry_lnd* self, const ry_host* host, const ry_start* start, ry_ni** ni,
                       ry_error* error) {
        return static_cast<const Layer*>(self)->with_offer(
            *start, [&](const ry_offer& offer) { return self->wrap(host, start, &offer, ni, error); });
    };
}

}  // namespace railyard::engine
