#pragma once

#include <ftxui/dom/elements.hpp>

#include "top/model.h"

namespace bulkhead::top {

/** The heading, and `count` rows from `first` on. The narrower it is, the fewer columns it has. */
ftxui::Element drawTable(const Model& model, size_t first, size_t count, int width);

}  // namespace bulkhead::top
