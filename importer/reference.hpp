// The reference page of settings, made from the tables that read them.
#pragma once

#include <span>
#include <string>

#include "railyard/lnd.h"

namespace railyard::importer {

/// As Markdown.
[[nodiscard]] std::string reference_page(std::span<const ry_lnd* const> drivers);

}  // namespace railyard::importer
