#include "js-api/global/locale.h"

#include <unicode/locid.h>
#include <unicode/timezone.h>

#include <cstdlib>
#include <memory>

namespace bulkhead::js {
namespace {

/** ICU's defaults are the process's, so these are too. */
template <typename Value>
struct Setting {
  std::optional<std::string> name;
  /** Kept from before the first change, since a sealed process cannot look it up again. */
  std::unique_ptr<Value> ofMachine;
};
Setting<icu::TimeZone> zone;
Setting<icu::Locale> locale;

icu::TimeZone* createZone(const std::string& name) {
  std::string_view id = name;
  for (const std::string_view prefix : {":", "/usr/share/zoneinfo/", "posix/", "right/"}) {
    if (id.starts_with(prefix)) id.remove_prefix(prefix.size());
  }
  const auto text = icu::UnicodeString::fromUTF8(id);
  icu::UnicodeString canonical;
  UBool isKnown = 0;
  UErrorCode status = U_ZERO_ERROR;
  icu::TimeZone::getCanonicalID(text, canonical, isKnown, status);
  // Detection would check a short name, such as CET, against a file that cannot be opened here.
  if (isKnown != 0) return icu::TimeZone::createTimeZone(text);
  // As in Node.js, a rule such as JST-9 gives its offset, and anything else gives UTC.
  setenv("TZ", name.c_str(), 1);
  return icu::TimeZone::detectHostTimeZone();
}

/** From language_TERRITORY.codeset@modifier. */
icu::Locale createLocale(const std::string& name) {
  const std::string id = name.substr(0, name.find_first_of(".@"));
  const auto named = icu::Locale::createCanonical(id.c_str());
  // V8 aborts on a default that has no tag.
  UErrorCode status = U_ZERO_ERROR;
  const auto tagged = icu::Locale::forLanguageTag(named.toLanguageTag<std::string>(status), status);
  const bool isLanguage = U_SUCCESS(status) != 0 && *tagged.getLanguage() != '\0' && id != "C" && id != "POSIX";
  return isLanguage ? tagged : icu::Locale::getUS();
}

}  // namespace

void setTimeZone(v8::Isolate* isolate, const std::optional<std::string>& name) {
  if (name == zone.name) return;
  zone.name = name;
  if (!zone.ofMachine) zone.ofMachine.reset(icu::TimeZone::createDefault());
  icu::TimeZone::adoptDefault(name ? createZone(*name) : zone.ofMachine->clone());
  isolate->DateTimeConfigurationChangeNotification(v8::Isolate::TimeZoneDetection::kSkip);
}

void setLocale(v8::Isolate* isolate, const std::optional<std::string>& name) {
  if (name == locale.name) return;
  locale.name = name;
  if (!locale.ofMachine) locale.ofMachine = std::make_unique<icu::Locale>();
  UErrorCode status = U_ZERO_ERROR;
  icu::Locale::setDefault(name ? createLocale(*name) : *locale.ofMachine, status);
  isolate->LocaleConfigurationChangeNotification();
}

}  // namespace bulkhead::js
