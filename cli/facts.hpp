// What a site's files say, as the JSON of `config import --facts`.
#pragma once

#include "cli/json.hpp"
#include "importer/site.hpp"

namespace railyard::cli {

[[nodiscard]] Json::Object facts_json(const importer::Site& site);

}  // namespace railyard::cli
