#pragma once

#include "ipc/ports/port.h"
#include "js-api/binding.h"

namespace bulkhead::js {

/** Ties a port to the script object that stands for it. The object owns it: its collection closes the port. */
class PortBinding {
 public:
  static PortBinding& bind(v8::Isolate* isolate, Value object, std::unique_ptr<ipc::Port> port);

  /** Null once the port has been closed or transferred. */
  static PortBinding* of(Value object) {
    return static_cast<PortBinding*>(
        object.As<v8::Object>()->GetAlignedPointerFromInternalField(0, v8::kEmbedderDataTypeTagDefault));
  }

  static std::unique_ptr<ipc::Port> unbind(Value object);

  ipc::Port& port() { return *port_; }
  Value object(v8::Isolate* isolate) const { return object_.Get(isolate); }

  /** An object with listeners is kept, even if the script has no reference to it. */
  void setListening(bool listening);

 private:
  v8::Global<v8::Object> object_;
  std::unique_ptr<ipc::Port> port_;
};

}  // namespace bulkhead::js
