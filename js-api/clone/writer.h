#pragma once

#include "ipc/clone/embedder_objects.h"
#include "ipc/ports/port.h"
#include "js-api/clone/format.h"
#include "js-api/clone/output.h"
#include "js-api/realm.h"

namespace bulkhead::js::clone {

inline void writeFields(v8::ValueSerializer& serializer, const bulkhead::clone::EmbedderObjectFields& fields) {
  serializer.WriteRawBytes(fields.bytes().data(), fields.bytes().size());
}

/**
 * https://html.spec.whatwg.org/multipage/structured-data.html#structuredserializewithtransfer
 *
 * Nothing is detached before `detach`, which cannot fail. A method that returns false has thrown.
 */
class StructuredWriter final : v8::ValueSerializer::Delegate {
 public:
  /** `buffers` and `ports` are those of a `TransferList` in clone.ts. */
  StructuredWriter(Realm& realm, Value buffers, Value ports);
  ~StructuredWriter() override = default;
  StructuredWriter(const StructuredWriter&) = delete;
  StructuredWriter& operator=(const StructuredWriter&) = delete;

  /** Runs the value's getters. */
  bool write(Value value);

  /** Completes a clone for another context, and returns it. Throws std::runtime_error. */
  Parts pack(uint8_t kind);

  /** Takes the transferred buffers and ports from the script. */
  ipc::Attachments detach();

  bool hasAttachments() const { return !ports_.empty() || !memory_.empty(); }
  bool transfersPeerOf(const ipc::Port& port) const;

  /** Completes a clone within this context, where nothing needs to be copied or shared, and reads it. */
  v8::MaybeLocal<v8::Value> readBack();

 private:
  void ThrowDataCloneError(v8::Local<v8::String> message) override;
  bool HasCustomHostObject(v8::Isolate* /*isolate*/) override { return !realm_.platformMark.IsEmpty(); }
  v8::Maybe<bool> IsHostObject(v8::Isolate* isolate, v8::Local<v8::Object> object) override;
  v8::Maybe<bool> WriteHostObject(v8::Isolate* isolate, v8::Local<v8::Object> object) override;
  v8::Maybe<uint32_t> GetSharedArrayBufferId(v8::Isolate* isolate, v8::Local<v8::SharedArrayBuffer> buffer) override;
  v8::Maybe<uint32_t> GetWasmModuleTransferId(v8::Isolate* isolate, v8::Local<v8::WasmModuleObject> module) override;
  void* ReallocateBufferMemory(void* old, size_t size, size_t* actual) override;
  void FreeBufferMemory(void* buffer) override;

  bool checkTransferable();
  bool writeByV8(Value value);
  void writeRecords();
  void writeRecord(Record record) { out_.append(bytesOf(record)); }
  uint64_t attach(ipc::MemoryRef memory);

  Realm& realm_;
  v8::LocalVector<v8::Value> buffers_;
  v8::LocalVector<v8::Value> ports_;
  std::vector<v8::Global<v8::SharedArrayBuffer>> shared_;
  std::vector<v8::Global<v8::WasmModuleObject>> modules_;
  std::vector<ipc::MemoryRef> memory_;
  Output out_;
  /** Only if it has loans. */
  std::vector<Bytes> parts_;
  uint64_t carriers_ = 0;
  /** Only for a value that cannot go as a tape. It writes into `out_`. */
  std::optional<v8::ValueSerializer> serializer_;
};

}  // namespace bulkhead::js::clone
