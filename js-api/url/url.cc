#include <cstring>
#include <memory>

#include "js-api/libnode/ada.h"
#include "js-api/natives.h"

namespace bulkhead::js {
namespace {

using Owned = std::unique_ptr<void, void (*)(void*)>;

constexpr size_t kComponents = 8;

Value toJs(v8::Isolate* isolate, AdaString text) { return js::toJs(isolate, {text.data, text.length}); }

/** Returns the href, and writes its offsets to `components`. */
void returnUrl(Call call, const Owned& url, Value components) {
  if (!ada_is_valid(url.get())) return;
  const AdaString href = ada_get_href(url.get());
  if (href.length > v8::String::kMaxLength) return;
  std::memcpy(contentsOf(components).data(), ada_get_components(url.get()), kComponents * sizeof(uint32_t));
  // A serialized URL is ASCII.
  call.GetReturnValue().Set(v8::String::NewFromOneByte(call.GetIsolate(), asBytes({href.data, href.length}).data(),
                                                       v8::NewStringType::kNormal, static_cast<int>(href.length))
                                .ToLocalChecked());
}

void parseUrl(Call call) {
  const std::string input = toUtf8(call.GetIsolate(), call[0]);
  if (call[1]->IsUndefined()) return returnUrl(call, {ada_parse(input.data(), input.size()), ada_free}, call[2]);
  const std::string base = toUtf8(call.GetIsolate(), call[1]);
  returnUrl(call, {ada_parse_with_base(input.data(), input.size(), base.data(), base.size()), ada_free}, call[2]);
}

template <auto Set>
void setPart(Call call) {
  const std::string href = toUtf8(call.GetIsolate(), call[0]);
  const std::string value = toUtf8(call.GetIsolate(), call[1]);
  const Owned url(ada_parse(href.data(), href.size()), ada_free);
  Set(url.get(), value.data(), value.size());
  returnUrl(call, url, call[2]);
}

void parseQuery(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  const std::string query = toUtf8(isolate, call[0]);
  const Owned params(ada_parse_search_params(query.data(), query.size()), ada_free_search_params);
  const Owned entries(ada_search_params_get_entries(params.get()), ada_free_search_params_entries_iter);
  v8::LocalVector<v8::Value> pairs(isolate);
  while (ada_search_params_entries_iter_has_next(entries.get())) {
    const AdaPair pair = ada_search_params_entries_iter_next(entries.get());
    pairs.push_back(toJsArray(isolate, {toJs(isolate, pair.key), toJs(isolate, pair.value)}));
  }
  call.GetReturnValue().Set(toJsArray(isolate, pairs));
}

constexpr auto kNatives = std::to_array<Native>({
    {"parseUrl", parseUrl},
    {"parseQuery", parseQuery},
    {"setUrlProtocol", setPart<ada_set_protocol>},
    {"setUrlUsername", setPart<ada_set_username>},
    {"setUrlPassword", setPart<ada_set_password>},
    {"setUrlHost", setPart<ada_set_host>},
    {"setUrlHostname", setPart<ada_set_hostname>},
    {"setUrlPort", setPart<ada_set_port>},
    {"setUrlPathname", setPart<ada_set_pathname>},
    {"setUrlSearch", setPart<ada_set_search>},
    {"setUrlHash", setPart<ada_set_hash>},
});
const Registration kRegistration(kNatives);

}  // namespace

}  // namespace bulkhead::js
