#pragma once

#include "ipc/ports/port.h"
#include "js-api/clone/format.h"
#include "js-api/clone/output.h"
#include "js-api/realm.h"

namespace bulkhead::js::clone {

/** https://html.spec.whatwg.org/multipage/structured-data.html#structureddeserializewithtransfer */
class StructuredReader final : v8::ValueDeserializer::Delegate {
 public:
  explicit StructuredReader(Realm& realm)
      : shared_(realm.isolate()),
        modules_(realm.isolate()),
        realm_(realm),
        buffers_(realm.isolate()),
        ports_(realm.isolate()) {}

  /** Reads a message from another context, which may be malformed. Empty, perhaps with an exception, if so. */
  v8::MaybeLocal<v8::Value> read(ipc::Message& message);

  /** Reads a value with nothing after it. `loans` are those of a tape that has not left its `Output`. */
  v8::MaybeLocal<v8::Value> readValue(Bytes value, std::span<const Loan> loans = {});

  /** Of the message that was read. */
  uint8_t kind() const { return kind_; }
  /** Those that the script sent: an array, or undefined if there were none. */
  Value ports();

 private:
  friend class StructuredWriter;

  v8::Local<v8::Object> makeNodeBuffer(Bytes contents);
  bool finishNodeBuffers();
  bool adoptPorts(std::vector<std::unique_ptr<ipc::Port>> ports);
  void readRecords(Bytes records, const std::vector<ipc::MemoryRef>& memory);
  v8::Local<v8::ArrayBuffer> copyBuffer(Bytes contents, uint64_t extra);

  v8::MaybeLocal<v8::Object> ReadHostObject(v8::Isolate* isolate) override;
  v8::MaybeLocal<v8::SharedArrayBuffer> GetSharedArrayBufferFromId(v8::Isolate* isolate, uint32_t id) override;
  v8::MaybeLocal<v8::WasmModuleObject> GetWasmModuleFromId(v8::Isolate* isolate, uint32_t id) override;

  v8::LocalVector<v8::SharedArrayBuffer> shared_;
  v8::LocalVector<v8::WasmModuleObject> modules_;
  Realm& realm_;
  v8::LocalVector<v8::ArrayBuffer> buffers_;
  v8::LocalVector<v8::Value> ports_;
  /** From a host. They are Uint8Arrays until the read is over. */
  std::vector<v8::Global<v8::Object>> nodeBuffers_;
  v8::ValueDeserializer* deserializer_ = nullptr;
  /** What that is reading. */
  Bytes value_;
  uint64_t carriers_ = 0;
  uint8_t kind_ = 0;
  bool isVolatile_ = false;
};

/** Reads a message of that kind which is only a tape. Gives nothing for any other, and throws nothing. */
v8::MaybeLocal<v8::Value> readPlainMessage(Realm& realm, Bytes clone, uint8_t kind);

}  // namespace bulkhead::js::clone
