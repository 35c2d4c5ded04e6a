#include <unicode/ucnv.h>

#include "js-api/natives.h"

namespace bulkhead::js {
namespace {

/** The code point that ICU's table has for one sequence of up to four bytes, given as a number. Undefined if none. */
void lookUpCharacter(Call call) {
  std::string bytes;
  for (uint32_t rest = toIndex(call[1]); rest != 0; rest >>= 8) bytes.insert(0, 1, static_cast<char>(rest));
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer converter(ucnv_open(toUtf8(call.GetIsolate(), call[0]).c_str(), &status));
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  const char* next = bytes.data();
  const char* end = next + bytes.size();
  const UChar32 codePoint = ucnv_getNextUChar(converter.getAlias(), &next, end, &status);
  if (U_SUCCESS(status) != 0 && next == end) call.GetReturnValue().Set(codePoint);
}

constexpr auto kNatives = std::to_array<Native>({{"lookUpCharacter", lookUpCharacter}});
const Registration kRegistration(kNatives);

}  // namespace

}  // namespace bulkhead::js
