#pragma once

#include <optional>

#include "js-api/binding.h"
#include "js-api/natives.enums.h"

namespace bulkhead::js {

/** Cuts a socket's bytes into events, each of which is a task of its own. */
class Decoder {
 public:
  struct Event {
    NetEvent kind;
    Value argument;
  };

  virtual ~Decoder() = default;

  /** Takes bytes from the start of `input`, which is not empty: up to the end of an event at most. */
  virtual std::optional<Event> take(Bytes& input) = 0;
  /** All that one read has brought has been handled. */
  virtual void onReadEnd() = 0;
  /** The socket has sent all that it had queued. */
  virtual void onDrained() = 0;
};

}  // namespace bulkhead::js
