#pragma once

#include <v8-isolate.h>

#include <optional>
#include <string>

// What `Date` and `Intl` go by in this process. Each costs nothing unless it changes the setting, and
// without a value goes back to the machine's, which a template may have left.
namespace bulkhead::js {

/** Takes a value of `TZ`. */
void setTimeZone(v8::Isolate* isolate, const std::optional<std::string>& name);

/** Takes a value of `LANG`. */
void setLocale(v8::Isolate* isolate, const std::optional<std::string>& name);

}  // namespace bulkhead::js
