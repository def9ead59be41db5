// The three options of the lnet module that have a syntax of their own.
#pragma once

#include "importer/gatherer.hpp"

namespace railyard::importer {

/// `NET[(IF[CPTS],...)][CPTS],...`
void read_networks(std::string_view text, const std::string& place, Gatherer& gatherer);
/// Rules of such a list and then address ranges.
void read_ip2nets(std::string_view text, const std::string& place, Gatherer& gatherer);
/// Rules of `NETS [HOPS] GATEWAY[:PRIORITY]...`
void read_routes(std::string_view text, const std::string& place, Gatherer& gatherer);

}  // namespace railyard::importer
