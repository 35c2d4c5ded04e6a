#include "clients/cpp/api/linker.h"

#include <charconv>
#include <random>

#include "clients/cpp/api/dispatcher.h"
#include "clients/cpp/clone/tree.h"
#include "ipc/embedding/frame.enums.h"

namespace bulkhead::inline client {
namespace {

using ipc::LinkKind;
using Link = std::shared_ptr<core::Callable>;

/** Ends the first try at writing a value. */
struct HasLinks {};

std::string newMarker() {
  static thread_local std::mt19937_64 random(std::random_device{}());
  return '\0' + std::to_string(random()) + ':';
}

Value toValue(LinkKind kind) { return std::to_underlying(kind); }

Value toValue(const Headers& headers) {
  Value::Array list;
  for (const auto& [name, value] : headers) list.emplace_back(Value::Array{name, value});
  return list;
}

void cancel(const Value& lent) try {
  if (const auto* stream = lent.getIf<Value::Stream>(); stream != nullptr && stream->cancel) stream->cancel();
} catch (...) {  // NOLINT(bugprone-empty-catch): nobody is left to tell.
}

}  // namespace

std::string errorNameOf(const clone::CloneFault& error) {
  return error.kind() == clone::CloneFault::Kind::kLimit ? "RangeError" : "DataCloneError";
}

/** Revives the links of one value. The script chose all that describes them, so this throws std::logic_error. */
class Linker::Parts {
 public:
  Parts(std::shared_ptr<Linker> linker, const Value& whole, std::vector<Link> links)
      : linker_(std::move(linker)), links_(std::move(links)), marker_(whole[1].asString()) {
    for (const Value& part : whole[2].asArray()) revived_.push_back(revive(part));
  }

  Value replaceIn(const Value& value) const {
    if (const auto* text = value.getIf<std::string>(); text != nullptr && text->starts_with(marker_)) {
      size_t index = SIZE_MAX;
      std::from_chars(text->data() + marker_.size(), text->data() + text->size(), index);
      return revived_.at(index);
    }
    if (value.is<Value::Array>()) return replaceInEach(value.asArray());
    if (value.is<Value::Object>()) return replaceInEach(value.asObject());
    if (const auto* map = value.getIf<Value::Map>()) return Value::Map{replaceInEach(map->entries)};
    if (const auto* set = value.getIf<Value::Set>()) return Value::Set{replaceInEach(set->items)};
    return value;
  }

 private:
  template <typename Item>
  std::vector<Item> replaceInEach(std::vector<Item> items) const {
    for (Item& item : items) {
      if constexpr (std::same_as<Item, Value>) {
        item = replaceIn(item);
      } else {
        if constexpr (std::same_as<typename Item::first_type, Value>) item.first = replaceIn(item.first);
        item.second = replaceIn(item.second);
      }
    }
    return items;
  }

  Link take(const Value& index) {
    Link link = std::move(links_.at(index.asInteger()));
    if (!link) throw std::invalid_argument("it names a link twice");
    return link;
  }

  static Value call(Linker& linker, core::Callable& link, core::Call::Kind kind, Value arguments = {}) {
    return Dispatcher::block<core::Incoming>(linker.calling(link, {.kind = kind}, std::move(arguments)),
                                             linker.reading(link, {}));
  }

  Value stream(const Value& index) {
    const auto open = std::make_shared<std::atomic<Link>>(take(index));
    const auto next = [linker = linker_, open] -> std::optional<Value> {
      const Link link = open->load();
      const Value chunk = link ? call(*linker, *link, core::Call::kPull) : Value();
      if (chunk.is<Value::Array>() && !chunk.asArray().empty()) return chunk[size_t{0}];
      open->store(nullptr);
      return std::nullopt;
    };
    const auto cancel = [linker = linker_, open] {
      if (const Link link = open->exchange(nullptr)) call(*linker, *link, core::Call::kCancel);
    };
    return Value::Stream{.next = next, .cancel = cancel};
  }

  Value revive(const Value& part) {
    const auto kind = static_cast<LinkKind>(part[size_t{0}].asInteger());
    if (kind == LinkKind::kStream) return stream(part[1]);
    if (kind == LinkKind::kFunction) {
      return Value::Function{[linker = linker_, link = take(part[1])](const Arguments& arguments) {
        return call(*linker, *link, core::Call::kInvoke, arguments);
      }};
    }
    Headers headers;
    for (const Value& header : part[3].asArray())
      headers.emplace_back(header[size_t{0}].asString(), header[1].asString());
    Value body = part[4].is<double>() ? stream(part[4]) : part[4];
    if (part[4].isUndefined() ||
        !(body.isNull() || body.is<std::string>() || body.is<Value::Bytes>() || body.is<Value::Stream>())) {
      throw std::invalid_argument("a body is " + std::string(body.typeName()));
    }
    if (kind == LinkKind::kRequest)
      return Value::Request{part[1].asString(), part[2].asString(), std::move(headers), std::move(body)};
    return Value::Response{static_cast<int>(part[1].asInteger()), part[2].asString(), std::move(headers),
                           std::move(body)};
  }

  std::shared_ptr<Linker> linker_;
  std::vector<Link> links_;
  std::string marker_;
  std::vector<Value> revived_;
};

Value Linker::read(core::Incoming& incoming, size_t maxBytes) {
  Value whole = clone::decode(incoming.clone, maxBytes);
  if (!incoming.links) return whole;
  try {
    return Parts(shared_from_this(), whole, std::move(*incoming.links)).replaceIn(whole[size_t{0}]);
  } catch (const std::logic_error& error) {
    throw clone::CloneFault(clone::CloneFault::Kind::kUnsupported,
                            std::string("its links are malformed: ") + error.what());
  }
}

Value Linker::readResult(core::Callable& target, core::Incoming& result, size_t maxBytes) try {
  return read(result, maxBytes);
} catch (const clone::CloneFault& error) {
  if (error.kind() == clone::CloneFault::Kind::kMalformed) throw toError(target.unreadable(error.what()));
  throw toError({.name = errorNameOf(error), .message = error.what()});
}

core::Outgoing Linker::write(clone::CloneWriter& writer, const Value& value, size_t maxBytes) {
  try {
    clone::write(writer, value, [](const Value&) -> std::string { throw HasLinks(); });
    return {.clone = writer.bytes()};
  } catch (const HasLinks&) {
    writer.reset(maxBytes);
  }
  const std::string marker = newMarker();
  Value::Array parts;
  std::vector<core::Loan> loans;
  try {
    writer.beginArray(3);
    clone::write(writer, value, [&](const Value& link) {
      parts.push_back(partOf(link, loans));
      return marker + std::to_string(parts.size() - 1);
    });
    writer.utf8(marker);
    clone::write(writer, std::move(parts));
    writer.end();
  } catch (const clone::CloneFault&) {
    for (const core::Loan& loan : loans) forget(loan.link);
    throw;
  }
  return {.clone = writer.bytes(), .loans = std::move(loans)};
}

Value Linker::partOf(const Value& link, std::vector<core::Loan>& loans) {
  const auto bodyOf = [&](const Value& body) { return body.is<Value::Stream>() ? lend(body, loans) : body; };
  if (link.is<Value::Function>()) return Value::Array{toValue(LinkKind::kFunction), lend(link, loans)};
  if (link.is<Value::Stream>()) return Value::Array{toValue(LinkKind::kStream), lend(link, loans), true};
  if (const auto* request = link.getIf<Value::Request>()) {
    return Value::Array{toValue(LinkKind::kRequest), request->method, request->url, toValue(request->headers),
                        bodyOf(request->body)};
  }
  const auto& response = link.as<Value::Response>();
  return Value::Array{toValue(LinkKind::kResponse), response.status, response.statusText, toValue(response.headers),
                      bodyOf(response.body)};
}

Value Linker::lend(const Value& link, std::vector<core::Loan>& loans) {
  const std::scoped_lock lock(mutex_);
  while (lent_.contains(++lastLink_)) {
  }
  if (!isOver_) lent_.emplace(lastLink_, link);
  loans.push_back({.link = lastLink_, .isStream = link.is<Value::Stream>()});
  return lastLink_;
}

void Linker::begin(core::Callable& target, core::Call& call, const Value& value, core::Done<core::Incoming> done,
                   const core::Blocking* blocking) {
  const size_t maxBytes = target.maxValueBytes(call.limits);
  clone::CloneWriter writer(maxBytes);
  try {
    if (!value.isUndefined()) call.value = write(writer, value, maxBytes);
  } catch (const clone::CloneFault& error) {
    return done(std::unexpected(core::CallFailure{.name = errorNameOf(error), .message = error.what()}));
  }
  call.origin = origin;
  try {
    target.call(call, std::move(done), blocking);
  } catch (const std::logic_error&) {
    for (const core::Loan& loan : call.value.loans.value_or(std::vector<core::Loan>())) forget(loan.link);
    throw;
  }
}

Value Linker::find(uint32_t link) {
  const std::scoped_lock lock(mutex_);
  const auto found = lent_.find(link);
  return found == lent_.end() ? Value() : found->second;
}

void Linker::forget(uint32_t link) {
  // It is the user's, and is destroyed with the lock free.
  const Value lent = find(link);
  const std::scoped_lock lock(mutex_);
  lent_.erase(link);
}

void Linker::release(uint32_t link) {
  const Value lent = find(link);
  forget(link);
  cancel(lent);
}

void Linker::end() {
  std::unique_lock lock(mutex_);
  isOver_ = true;
  const auto all = std::exchange(lent_, {});
  lock.unlock();
  for (const auto& [link, lent] : all) cancel(lent);
}

}  // namespace bulkhead::inline client
