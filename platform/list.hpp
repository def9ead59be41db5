// Lists that allocate nothing. An object derives from one Link for each list that it can be in at once.
#pragma once

#include <boost/intrusive/list.hpp>
#include <type_traits>

namespace railyard::platform {

/// The usual tag: the one queue in which an object is waiting.
struct Queued;

/// Leaves its list when it is destroyed.
template <typename Tag = Queued>
using Link = boost::intrusive::list_base_hook<boost::intrusive::tag<Tag>,
                                              boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

template <typename T, typename Tag = Queued>
using List = boost::intrusive::list<T, boost::intrusive::base_hook<Link<Tag>>,
                                    boost::intrusive::constant_time_size<false>>;

/// Harmless if it is in no list.
template <typename Tag = Queued>
void leave(std::type_identity_t<Link<Tag>>& link) {
    link.unlink();
}

template <typename Tag = Queued>
[[nodiscard]] bool is_listed(const std::type_identity_t<Link<Tag>>& link) {
    return link.is_linked();
}

/// Takes it from the list of that tag that it is in, if any, and appends it to `list`.
template <typename AnyList>
void move_to(AnyList& list, typename AnyList::value_type& item) {
    auto* const node = AnyList::value_traits::to_node_ptr(item);
    if (!AnyList::node_algorithms::inited(node)) {
        AnyList::node_algorithms::unlink(node);
        AnyList::node_algorithms::init(node);
    }
    list.push_back(item);
}

template <typename AnyList>
auto& pop(AnyList& list) {
    auto& item = list.front();
    list.pop_front();
    return item;
}

/// Visits each item once, even if visiting removes or destroys any of them.
template <typename AnyList, typename Visitor>
void visit_each(AnyList& list, const Visitor& visit) {
    AnyList unvisited;
    unvisited.swap(list);
    while (!unvisited.empty()) {
        auto& item = pop(unvisited);
        list.push_back(item);
        visit(item);
    }
}

}  // namespace railyard::platform
