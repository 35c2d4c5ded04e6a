#pragma once

#include <ftxui/dom/elements.hpp>

#include "top/model.h"

namespace bulkhead::top {

/** What is on the screen beside the table. */
struct Panels {
  bool showsStack = false;
  /** The last stack that came, and whose it is. */
  std::vector<std::string> stack;
  std::string stackOf;
  bool editsFilter = false;
  /** The user is being asked whether to kill it. A copy, so that the answer cannot hit another. */
  std::optional<monitor::Sighting> victim;
  std::string notice;
};

/** Lays the screen out for the terminal's size. It draws only the rows that can be seen. */
class View {
 public:
  ftxui::Element draw(const Model& model, const Panels& panels);

  int pageRows() const { return pageRows_; }

 private:
  void scrollToCursor(const Model& model);

  int pageRows_ = 1;
  size_t firstRow_ = 0;
};

}  // namespace bulkhead::top
