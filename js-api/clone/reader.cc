#include "js-api/clone/reader.h"

#include <cstring>

#include "ipc/clone/scanner.h"
#include "js-api/clone/deep_stack.h"
#include "js-api/clone/heap_reader.h"
#include "js-api/clone/tape.h"
#include "js-api/messaging/port_binding.h"
#include "js-api/trace/recorder.h"

namespace bulkhead::js::clone {
namespace {

/** Cuts `count` bytes off the front. */
Bytes takeFirst(Bytes& bytes, uint64_t count) {
  if (count > bytes.size()) throw std::runtime_error("a clone is cut short");
  return std::exchange(bytes, bytes.subspan(count)).first(count);
}

Bytes takeLast(Bytes& bytes, uint64_t count) {
  Bytes last = bytes;
  bytes = takeFirst(last, bytes.size() - count);
  return last;
}

template <typename T>
T load(Bytes bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

template <typename T>
v8::MaybeLocal<T> itemOrThrow(v8::Isolate* isolate, v8::LocalVector<T>& list, uint32_t index) {
  if (index < list.size()) return list[index];
  isolate->ThrowError("a clone names an attachment that it lacks");
  return {};
}

}  // namespace

v8::MaybeLocal<v8::Value> readPlainMessage(Realm& realm, Bytes clone, uint8_t kind) {
  if (clone.empty() || clone.front() != kTapeHeader || clone.back() != kind) return {};
  return readIntoHeap(realm, clone.first(clone.size() - 1), {}, {});
}

v8::MaybeLocal<v8::Value> StructuredReader::read(ipc::Message& message) {
  Bytes clone = message.clone;
  isVolatile_ = message.isVolatile;
  try {
    const uint8_t tag = takeLast(clone, 1)[0];
    kind_ = tag & ~(kHasRecords | kHasStamp);
    if ((tag & kHasStamp) != 0) {
      const auto posting = load<ipc::Stamp>(takeLast(clone, sizeof(ipc::Stamp)));
      if (realm_.recorder != nullptr) realm_.recorder->noteReceipt(posting);
    }
    if ((tag & kHasRecords) != 0) {
      const auto recordBytes = load<uint64_t>(takeLast(clone, sizeof(uint64_t)));
      readRecords(takeLast(clone, recordBytes), message.attachments.memory);
    }
  } catch (const std::exception&) {
    return {};
  }
  if (!adoptPorts(std::move(message.attachments.ports))) return {};
  return readValue(clone);
}

Value StructuredReader::ports() {
  if (ports_.size() <= carriers_) return v8::Undefined(realm_.isolate());
  return toJsArray(realm_.isolate(), std::span(ports_.data(), ports_.size() - carriers_));
}

bool StructuredReader::adoptPorts(std::vector<std::unique_ptr<ipc::Port>> ports) {
  for (auto& port : ports) {
    Value object;
    if (!realm_.call(Hook::kNewPort).ToLocal(&object)) return false;
    PortBinding::bind(realm_.isolate(), object, std::move(port));
    ports_.push_back(object);
  }
  return true;
}

void StructuredReader::readRecords(Bytes records, const std::vector<ipc::MemoryRef>& memory) {
  while (!records.empty()) {
    const auto record = load<Record>(takeFirst(records, sizeof(Record)));
    if (record.type == Record::kBuffer) {
      buffers_.push_back(copyBuffer(takeFirst(records, record.length), record.extra));
    } else if (record.type == Record::kMappedBuffer) {
      buffers_.push_back(realm_.buffers.adopt(memory.at(record.extra), record.length));
    } else if (record.type == Record::kSharedBuffer) {
      shared_.push_back(realm_.buffers.adoptShared(memory.at(record.extra), record.length));
    } else if (record.type == Record::kCarriers) {
      carriers_ = record.extra;
    } else {
      const Bytes shared = takeFirst(records, record.length);
      const std::vector<uint8_t> binary(shared.begin(), shared.end());
      auto module = v8::WasmModuleObject::Compile(realm_.isolate(), {binary.data(), binary.size()});
      if (module.IsEmpty()) throw std::runtime_error("a WebAssembly module does not compile");
      modules_.push_back(module.ToLocalChecked());
    }
  }
}

v8::Local<v8::ArrayBuffer> StructuredReader::copyBuffer(Bytes contents, uint64_t extra) {
  v8::Isolate* isolate = realm_.isolate();
  if (extra > ipc::kMaxMemoryBytes || (extra != 0 && extra <= contents.size())) {
    throw std::runtime_error("a resizable buffer has an impossible length");
  }
  const auto buffer =
      extra == 0 ? v8::ArrayBuffer::New(isolate, contents.size(), v8::BackingStoreInitializationMode::kUninitialized)
                 : v8::ArrayBuffer::New(isolate, v8::ArrayBuffer::NewResizableBackingStore(contents.size(), extra - 1));
  std::ranges::copy(contents, static_cast<uint8_t*>(buffer->Data()));
  return buffer;
}

v8::MaybeLocal<v8::Value> StructuredReader::readValue(Bytes value, std::span<const Loan> loans) {
  {
    // Our reader recurses without looking at the limit, and V8 ends the process if it has to collect far beyond that.
    const DeepStack deep(realm_, isNearStackLimit(realm_));
    if (const auto made = readIntoHeap(realm_, value, {buffers_.data(), buffers_.size()}, loans); !made.IsEmpty())
      return made;
  }
  if (!value.empty() && value[0] == kTapeHeader) {
    realm_.isolate()->ThrowError("a clone is malformed");
    return {};
  }
  // Unlike ours, V8's reader is not written for bytes that change under it.
  const auto copy = isVolatile_ ? kj::heapArray(value.data(), value.size()) : nullptr;
  if (isVolatile_) value = copy;
  v8::ValueDeserializer deserializer(realm_.isolate(), value.data(), value.size(), this);
  deserializer_ = &deserializer;
  value_ = value;
  for (uint32_t i = 0; i < buffers_.size(); i++) deserializer.TransferArrayBuffer(i, buffers_[i]);
  v8::MaybeLocal<v8::Value> result;
  {
    const DeepStack deep(realm_, value.size() > 1 * kKiB);
    if (deserializer.ReadHeader(realm_.context()).IsJust()) result = deserializer.ReadValue(realm_.context());
  }
  deserializer_ = nullptr;
  return result.IsEmpty() || finishNodeBuffers() ? result : v8::MaybeLocal<v8::Value>();
}

v8::Local<v8::Object> StructuredReader::makeNodeBuffer(Bytes contents) {
  const auto view = v8::Uint8Array::New(copyBuffer(contents, 0), 0, contents.size());
  nodeBuffers_.emplace_back(realm_.isolate(), view);
  return view;
}

/** Loading the class may run a script's code, which could call the host and so overwrite a clone that is being read. */
bool StructuredReader::finishNodeBuffers() {
  v8::Isolate* isolate = realm_.isolate();
  return std::ranges::all_of(nodeBuffers_, [&](const v8::Global<v8::Object>& view) {
    const v8::HandleScope scope(isolate);
    return !realm_.call(Hook::kDeserializeObject, {toJsArray(isolate, {toJs(isolate, "Buffer"), view.Get(isolate)})})
                .IsEmpty();
  });
}

v8::MaybeLocal<v8::Object> StructuredReader::ReadHostObject(v8::Isolate* isolate) {
  const v8::Isolate::AllowJavascriptExecutionScope allow(isolate);
  // V8 tells its place by reading no bytes, and then passes as many as were scanned.
  const void* place = nullptr;
  std::ignore = deserializer_->ReadRawBytes(0, &place);
  bulkhead::clone::Scanner in(value_.subspan(static_cast<const uint8_t*>(place) - value_.data()));
  const auto head = in.embedderObjectHead();
  std::ignore = deserializer_->ReadRawBytes(in.position(), &place);
  if (in.failed() || head.kind == bulkhead::clone::kWholeView || head.kind == bulkhead::clone::kJson) {
    isolate->ThrowError("a clone holds a malformed object");
    return {};
  }
  if (head.kind == bulkhead::clone::kOwnBytes) return makeNodeBuffer(head.ownBytes);
  Value object;
  if (head.kind == bulkhead::clone::kDescribed) {
    Value description;
    if (!deserializer_->ReadValue(realm_.context()).ToLocal(&description) ||
        !realm_.call(Hook::kDeserializeObject, {description}).ToLocal(&object)) {
      return {};
    }
  } else if (!itemOrThrow(isolate, ports_, head.portIndex).ToLocal(&object)) {
    return {};
  }
  return object.As<v8::Object>();
}

v8::MaybeLocal<v8::SharedArrayBuffer> StructuredReader::GetSharedArrayBufferFromId(v8::Isolate* isolate, uint32_t id) {
  return itemOrThrow(isolate, shared_, id);
}

v8::MaybeLocal<v8::WasmModuleObject> StructuredReader::GetWasmModuleFromId(v8::Isolate* isolate, uint32_t id) {
  return itemOrThrow(isolate, modules_, id);
}

}  // namespace bulkhead::js::clone
