#pragma once

#include <list>

#include "js-api/binding.h"

namespace bulkhead::js {

class Realm;

/** https://html.spec.whatwg.org/multipage/webappapis.html#unhandled-promise-rejections */
class Rejections {
 public:
  void track(Realm& realm, const v8::PromiseRejectMessage& event);

  bool hasAny() const { return !pending_.empty(); }

  /** Reports one promise that is still unhandled, or was handled late. False if there is none. */
  bool reportNext(Realm& realm) { return hasAny() && reportFirst(realm); }

 private:
  struct Pending {
    v8::Global<v8::Promise> promise;
    /** Where it was rejected, if the reason is not an Error, which knows its own place. */
    v8::Global<v8::Message> place;
    bool handledLate;
    /** See `CallScope`. */
    uint32_t call = 0;
  };

  bool reportFirst(Realm& realm);

  std::list<Pending> pending_;
  size_t sweepAt_ = 0;
};

}  // namespace bulkhead::js
