#pragma once

#include <array>
#include <string>
#include <unordered_map>

#include "ipc/base/bytes.h"
#include "js-api/libnode/roots.h"

namespace bulkhead::js::clone {

/** The lists of keys that the objects in messages have had, each with the hidden class that V8 gives such objects. */
class Shapes {
 public:
  /** In place of a hidden class. */
  static constexpr libnode::Tagged kNotYetKnown = libnode::toSmi(0);
  static constexpr libnode::Tagged kHasNone = libnode::toSmi(1);

  /** In place of a number. */
  static constexpr uint32_t kNotKept = UINT32_MAX;

  explicit Shapes(v8::Isolate* isolate) : hiddenClasses_(isolate) {}

  /** The number of the shape with these keys, which are strings as in a clone. */
  uint32_t find(Bytes keys);

  /** It stays in place until the next `find`. */
  libnode::Tagged& hiddenClass(uint32_t shape) const { return hiddenClasses_[shape]; }

  /** Starts afresh if there are too many. No number may be in use. */
  void trim();

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, uint32_t, Hash, std::equal_to<>> numbers_;
  /** The last that was found, by the size of its keys. For a stream of small messages, that spares the hashing. */
  std::array<const std::pair<const std::string, uint32_t>*, 16> recent_{};
  libnode::Roots hiddenClasses_;
  size_t bytes_ = 0;
  size_t searches_ = 0;
};

}  // namespace bulkhead::js::clone
