#pragma once

#include <optional>

#include "ipc/clone/budget.h"
#include "ipc/clone/format.h"
#include "ipc/clone/text.h"

// A builder makes a language's own values as the `CloneReader` finds them. Calls come in the order of the clone: a
// container, then each key and value, each followed by the call that adds it, and then `end`.
//
// A `Value` is a handle, which the reader copies and keeps for later references. An open container is of any type that
// converts to a `Value`, so that its contents can refer to it. Text and bytes last only for the
// call. The reader has checked all that it passes.
namespace bulkhead::clone {

/** The part of a `HostBuilder` that makes plain data. */
template <typename B>
concept BuildsPlainData =
    requires(B builder, B::Value value, Text text, decltype(builder.object()) object, decltype(builder.array(0)) array,
             decltype(builder.map()) map, decltype(builder.set()) set) {
      value = builder.undefined();
      value = builder.null();
      value = builder.boolean(true);
      value = builder.integer(int32_t{});
      value = builder.number(double{});
      value = builder.string(text);
      // An object again, which has not had its `end` if this is a cycle.
      value = builder.reference(std::as_const(value));
      value = builder.date(double{});
      // The size is the most that a resizable one may grow to.
      value = builder.buffer(Bytes{}, std::optional<size_t>{});
      // Of the buffer that was just made or referred to. The bytes are those that it covers.
      value = builder.view(std::move(value), BufferView{}, Bytes{});

      // A property's name is in decimal if it is an index. It may be `__proto__`, and may come twice.
      builder.property(object, builder.key(object, text), std::move(value));
      // The length that `array` gets is the sender's word: allocate nothing by it.
      builder.element(array, std::move(value));
      builder.entry(map, /*key=*/std::move(value), std::move(value));
      builder.member(set, std::move(value));
      value = builder.end(object);
      value = builder.end(array);
      value = builder.end(map);
      value = builder.end(set);
    };

/**
 * A builder for a host, which makes all that a sandbox can send, or throws. The reader charges the budget for each
 * value, by `kCosts`. The builder charges for whatever more it makes of one: holes that it fills, and views or
 * references that it copies.
 */
template <typename B>
concept HostBuilder =
    BuildsPlainData<B> &&
    requires(B builder, B::Value value, Text text, std::optional<Text> optionalText, decltype(builder.array(0)) array,
             decltype(builder.error(kErrorTypes[0], /*message=*/optionalText, /*stack=*/optionalText)) error) {
      Costs{B::kCosts};
      value = builder.bigInt(BigIntParts{});
      value = builder.regExp(text, std::string_view("flags"));
      // The object form of the primitive that was just made.
      value = builder.boxed(std::move(value));
      // An array's elements and runs of holes add up to its length. Properties other than `length` follow them.
      builder.holes(array, /*count=*/uint32_t{});
      builder.property(array, builder.key(array, text), std::move(value));
      builder.cause(error, std::move(value));
      value = builder.end(error);
    };

}  // namespace bulkhead::clone
