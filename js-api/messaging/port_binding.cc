#include "js-api/messaging/port_binding.h"

namespace bulkhead::js {

PortBinding& PortBinding::bind(v8::Isolate* isolate, Value object, std::unique_ptr<ipc::Port> port) {
  auto* binding = new PortBinding;
  binding->object_.Reset(isolate, object.As<v8::Object>());
  binding->port_ = std::move(port);
  binding->port_->owner = binding;
  binding->setListening(false);
  object.As<v8::Object>()->SetAlignedPointerInInternalField(0, binding, v8::kEmbedderDataTypeTagDefault);
  return *binding;
}

std::unique_ptr<ipc::Port> PortBinding::unbind(Value object) {
  const std::unique_ptr<PortBinding> binding(of(object));
  if (!binding) return nullptr;
  object.As<v8::Object>()->SetAlignedPointerInInternalField(0, nullptr, v8::kEmbedderDataTypeTagDefault);
  binding->port_->detach();
  return std::move(binding->port_);
}

void PortBinding::setListening(bool listening) {
  port_->setListening(listening);
  if (listening) {
    object_.ClearWeak();
    return;
  }
  object_.SetWeak(
      this, [](const v8::WeakCallbackInfo<PortBinding>& info) { delete info.GetParameter(); },
      v8::WeakCallbackType::kParameter);
}

}  // namespace bulkhead::js
