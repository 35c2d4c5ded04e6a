#include "js-api/clone/writer.h"

#include "ipc/clone/walk.h"
#include "js-api/clone/heap_writer.h"
#include "js-api/clone/reader.h"
#include "js-api/messaging/port_binding.h"
#include "js-api/trace/recorder.h"

namespace bulkhead::js::clone {
namespace {

using bulkhead::clone::EmbedderObjectFields;

/** Below this, copying a buffer at each move is cheaper than passing a descriptor and mapping it. */
constexpr size_t kSmallestMappedBuffer = 256 * kKiB;

template <typename T>
uint32_t indexIn(std::vector<v8::Global<T>>& list, v8::Isolate* isolate, v8::Local<T> item) {
  // V8 asks once for each object, since it writes a second sighting as a reference.
  list.emplace_back(isolate, item);
  return list.size() - 1;
}

}  // namespace

StructuredWriter::StructuredWriter(Realm& realm, Value buffers, Value ports)
    : realm_(realm),
      buffers_(elementsOf(realm.isolate(), buffers)),
      ports_(elementsOf(realm.isolate(), ports)),
      out_(&realm.buffers.spare.output) {
  if (const auto mark = std::ranges::find_if(ports_, [](Value item) { return item->IsNull(); }); mark != ports_.end()) {
    carriers_ = ports_.end() - mark - 1;
    std::shift_left(mark, ports_.end(), 1);
    ports_.resize(ports_.size() - 1);
  }
}

bool StructuredWriter::write(Value value) {
  return checkTransferable() &&
         (writeTape(realm_, value, {buffers_.data(), buffers_.size()}, out_) || writeByV8(value));
}

bool StructuredWriter::writeByV8(Value value) {
  serializer_.emplace(realm_.isolate(), static_cast<v8::ValueSerializer::Delegate*>(this));
  for (uint32_t i = 0; i < buffers_.size(); i++) serializer_->TransferArrayBuffer(i, buffers_[i].As<v8::ArrayBuffer>());
  serializer_->WriteHeader();
  if (serializer_->WriteValue(realm_.context(), value).IsNothing()) return false;
  out_.bytes.truncate(serializer_->Release().second);
  // A getter may have detached what was to be transferred.
  return checkTransferable();
}

bool StructuredWriter::checkTransferable() {
  const auto refuse = [this](const char* why) {
    realm_.throwDomException("DataCloneError", why);
    return false;
  };
  for (const Value item : buffers_) {
    const auto buffer = item.As<v8::ArrayBuffer>();
    if (buffer->WasDetached()) return refuse("An ArrayBuffer in the transfer list is already detached");
    if (!buffer->IsDetachable()) return refuse("The buffer of a WebAssembly.Memory cannot be transferred");
  }
  for (const Value port : ports_) {
    if (PortBinding::of(port) == nullptr)
      return refuse("A MessagePort in the transfer list is closed or already transferred");
  }
  if (ports_.size() > ipc::kMaxAttachments || buffers_.size() + shared_.size() > ipc::kMaxAttachments) {
    return refuse("A message can carry at most 16384 ports and 16384 buffers");
  }
  return true;
}

bool StructuredWriter::transfersPeerOf(const ipc::Port& port) const {
  return std::ranges::any_of(ports_, [&](Value item) { return PortBinding::of(item)->port().isEntangledWith(port); });
}

Parts StructuredWriter::pack(uint8_t kind) {
  if (!buffers_.empty() || !shared_.empty() || !modules_.empty() || carriers_ > 0) {
    const size_t start = out_.size();
    writeRecords();
    out_.append(bytesOf<uint64_t>(out_.size() - start));
    kind |= kHasRecords;
  }
  if (realm_.recorder != nullptr) {
    out_.append(bytesOf(realm_.recorder->notePost()));
    kind |= kHasStamp;
  }
  out_.bytes.push(kind);
  if (out_.loans.empty()) return Bytes(out_.bytes.from(0));
  out_.forEachPart([this](Bytes part) { parts_.push_back(part); });
  return Parts(parts_);
}

void StructuredWriter::writeRecords() {
  v8::Isolate* isolate = realm_.isolate();
  for (const auto& item : shared_) {
    const auto buffer = item.Get(isolate);
    if (!realm_.buffers.owns(buffer->Data())) {
      throw std::runtime_error(
          "a growable SharedArrayBuffer or a shared WebAssembly.Memory cannot leave its context, since "
          "each context is a process and its memory cannot grow in another");
    }
    writeRecord({Record::kSharedBuffer, buffer->ByteLength(), attach(realm_.buffers.share(buffer->Data()))});
  }
  for (const Value item : buffers_) {
    const auto buffer = item.As<v8::ArrayBuffer>();
    const size_t length = buffer->ByteLength();
    const bool resizable = buffer->IsResizableByUserJavaScript();
    if (length >= kSmallestMappedBuffer && !resizable) {
      try {
        writeRecord({Record::kMappedBuffer, length, attach(realm_.buffers.prepareTransfer(buffer))});
        continue;
      } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): a copy needs no descriptor.
      }
    }
    writeRecord({Record::kBuffer, length, resizable ? buffer->MaxByteLength() + 1 : 0});
    out_.appendContents(buffer);
  }
  for (const auto& item : modules_) {
    auto compiled = item.Get(isolate)->GetCompiledModule();
    const auto binary = compiled.GetWireBytesRef();
    writeRecord({Record::kModule, binary.size(), 0});
    out_.append({binary.data(), binary.size()});
  }
  if (carriers_ > 0) writeRecord({Record::kCarriers, 0, carriers_});
}

uint64_t StructuredWriter::attach(ipc::MemoryRef memory) {
  memory_.push_back(std::move(memory));
  return memory_.size() - 1;
}

ipc::Attachments StructuredWriter::detach() {
  for (const Value buffer : buffers_) buffer.As<v8::ArrayBuffer>()->Detach({}).Check();
  ipc::Attachments attachments{.ports = {}, .memory = std::move(memory_)};
  for (const Value port : ports_) attachments.ports.push_back(PortBinding::unbind(port));
  return attachments;
}

v8::MaybeLocal<v8::Value> StructuredWriter::readBack() {
  v8::Isolate* isolate = realm_.isolate();
  StructuredReader reader(realm_);
  for (const Value buffer : buffers_) {
    reader.buffers_.push_back(v8::ArrayBuffer::New(isolate, buffer.As<v8::ArrayBuffer>()->GetBackingStore()));
  }
  for (const auto& buffer : shared_) {
    reader.shared_.push_back(v8::SharedArrayBuffer::New(isolate, buffer.Get(isolate)->GetBackingStore()));
  }
  for (const auto& module : modules_) {
    reader.modules_.push_back(
        v8::WasmModuleObject::FromCompiledModule(isolate, module.Get(isolate)->GetCompiledModule()).ToLocalChecked());
  }
  if (!reader.adoptPorts(detach().ports)) return {};
  return reader.readValue(out_.bytes.from(0), out_.loans);
}

void StructuredWriter::ThrowDataCloneError(v8::Local<v8::String> message) {
  const auto [data, size] = serializer_->Release();
  realm_.throwDomException("DataCloneError",
                           bulkhead::clone::withPath(toUtf8(realm_.isolate(), message), {data, size}));
}

v8::Maybe<bool> StructuredWriter::IsHostObject(v8::Isolate* isolate, v8::Local<v8::Object> object) {
  if (object->InternalFieldCount() > 0) return v8::Just(true);
  return object->HasPrivate(realm_.context(), realm_.platformMark.Get(isolate));
}

v8::Maybe<bool> StructuredWriter::WriteHostObject(v8::Isolate* /*isolate*/, v8::Local<v8::Object> object) {
  if (const auto port = std::ranges::find(ports_, Value(object)); port != ports_.end()) {
    writeFields(*serializer_, EmbedderObjectFields::port(port - ports_.begin()));
    return v8::Just(true);
  }
  Value description;
  if (!realm_.call(Hook::kSerializeObject, {object}).ToLocal(&description)) return v8::Nothing<bool>();
  if (description->IsString()) {
    ThrowDataCloneError(description.As<v8::String>());
    return v8::Nothing<bool>();
  }
  writeFields(*serializer_, EmbedderObjectFields::described());
  return serializer_->WriteValue(realm_.context(), description);
}

v8::Maybe<uint32_t> StructuredWriter::GetSharedArrayBufferId(v8::Isolate* isolate,
                                                             v8::Local<v8::SharedArrayBuffer> buffer) {
  return v8::Just(indexIn(shared_, isolate, buffer));
}

v8::Maybe<uint32_t> StructuredWriter::GetWasmModuleTransferId(v8::Isolate* isolate,
                                                              v8::Local<v8::WasmModuleObject> module) {
  return v8::Just(indexIn(modules_, isolate, module));
}

void* StructuredWriter::ReallocateBufferMemory(void* /*old*/, size_t size, size_t* actual) {
  try {
    if (size > out_.bytes.size()) out_.bytes.extend(size - out_.bytes.size());
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
  *actual = out_.bytes.size();
  return out_.bytes.begin();
}

void StructuredWriter::FreeBufferMemory(void* /*buffer*/) {}

}  // namespace bulkhead::js::clone
