#pragma once

#include <string>
#include <vector>

namespace bulkhead {

/** What `--help` prints. packaging/completions.ts reads that. */
struct HelpPage {
  struct Entry {
    std::string section;
    /** Such as "--cpu TIME". */
    std::string form;
    std::string meaning;
  };

  std::string usage;
  std::string summary;
  /** The sections come in the order of their first entries. */
  std::vector<Entry> entries{};
  std::string footer;

  /** In lines of at most 80 columns, with each meaning beside its form. */
  std::string toText() const;
};

}  // namespace bulkhead
