#include "supervisor/front/trace/trace_form.h"

#include <strings.h>

#include <cstdint>
#include <string>

#include "ipc/base/bytes.h"

namespace bulkhead {
namespace {

/** About what Perfetto can open. */
constexpr TraceForm kJson{.head = "",
                          .tail = "",
                          .stepBytes = 512 * kMiB,
                          .sourceBytes = 32 * kMiB,
                          .stepsInTask = 100'000,
                          .contexts = SIZE_MAX};

/** Made from page/ by bundle_page.ts. It ends by opening the element that holds the JSON. */
constexpr char kPageHead[] =  // NOLINT(modernize-avoid-c-arrays): too long for a compiler to count
#include "supervisor/front/trace/page.inc"
    ;

/** What a browser opens at once. */
constexpr TraceForm kPage{.head = {kPageHead, sizeof kPageHead - 1},
                          .tail = "</script>\n",
                          .stepBytes = 12 * kMiB,
                          .sourceBytes = 4 * kMiB,
                          .stepsInTask = 2000,
                          .contexts = 1000};

}  // namespace

const TraceForm& TraceForm::of(std::string_view path) {
  const std::string ending(path.substr(std::min(path.rfind('.'), path.size())));
  return strcasecmp(ending.c_str(), ".html") == 0 || strcasecmp(ending.c_str(), ".htm") == 0 ? kPage : kJson;
}

}  // namespace bulkhead
