#include "engine/portals/portals.hpp"

namespace railyard::engine {
namespace {

/// A user who was behind with its events does not say when it has caught up.
constexpr Duration catch_up_interval = 2ms;

Entry* first_to_accept(List<Entry>& entries, const Demand& demand) {
    for (Entry& entry : entries) {
        if (entry.accepts(demand)) return &entry;
    }
    return nullptr;
}

}  // namespace

List<Entry>& Portals::exact_list(Portal portal, std::uint64_t match_bits) {
    const std::uint64_t key = match_bits ^ std::uint64_t{static_cast<std::uint8_t>(portal)} << 40U;
    return exact_.of(key * 0x9e3779b97f4a7c15U >> 52U);
}

void Portals::post(const Owner& owner, const Post& post) {
    const auto portal = static_cast<std::size_t>(post.portal);
    ++posted_;
    Entry& entry = pool_.make(pool_, regions_, owner, post, post.at_front ? -posted_ : posted_);
    List<Entry>& list = post.ignore_bits == 0 ? exact_list(post.portal, post.match_bits) : wild_[portal];
    list.insert(post.at_front ? list.begin() : list.end(), entry);
    if (lazy_[portal]) fresh_.push_back(entry);
}

Match Portals::match(const Demand& demand, Claim& claim) {
    const auto portal = static_cast<std::size_t>(demand.portal);
    if (portal >= wire::portal_count) return Match::none;
    if (is_stopping_) return Match::later;
    Entry* entry = first_to_accept(exact_list(demand.portal, demand.match_bits), demand);
    Entry* const wild = first_to_accept(wild_[portal], demand);
    if (entry == nullptr || (wild != nullptr && wild->rank() < entry->rank())) entry = wild;

    if (entry == nullptr) return lazy_[portal] && demand.access != Access::get ? Match::later : Match::none;
    if (!entry->client().has_room()) {
        move_to(behind_, *entry);
        catch_up_timer_.set_by(now_ + catch_up_interval);
        return Match::later;
    }
    return entry->grant(demand, claim);
}

void Portals::look_for_room() {
    visit_each(behind_, [&](Entry& entry) {
        if (entry.client().has_room()) move_to(fresh_, entry);
    });
    if (!behind_.empty()) catch_up_timer_.set(now_ + catch_up_interval);
}

}  // namespace railyard::engine
