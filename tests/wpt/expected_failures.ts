// The subtests that fail, and why. The patterns fit the copy of the suite that docs/web-apis.md names.
import type { ExpectedFailure } from "./score.ts";

const all = /^/;

export default [
  {
    reason: "It is meant for a `ShadowRealm`.",
    subtests: { "dom/abort/timeout-shadowrealm.any.js": all },
  },
  {
    reason: "The `origin` of a broadcast.",
    subtests: { "webmessaging/broadcastchannel/basics.any.js": /results in correct event/ },
  },
  {
    reason: "It expects an insecure context.",
    subtests: { "web-locks/non-secure-context.any.js": all },
  },
  {
    reason: "Hosts with `xn--`.",
    subtests: {
      "url/url-constructor.any.js": /xn--(pokxncvks|\/)/i,
      "url/url-setters.any.js": /'xn--'/,
    },
  },
  {
    reason: "`XMLHttpRequest` lacks the replacement encoding.",
    subtests: { "encoding/replacement-encodings.any.js": /non-empty input/ },
  },
  {
    reason: "The proposed `owning` type.",
    subtests: {
      "streams/readable-streams/owning-type.any.js": all,
      "streams/readable-streams/owning-type-message-port.any.js": all,
      "streams/readable-streams/owning-type-video-frame.any.js": all,
    },
  },
  {
    reason: "They upload to the test server.",
    subtests: {
      "FileAPI/file/send-file-formdata.any.js": all,
      "FileAPI/file/send-file-formdata-controls.any.js": all,
      "FileAPI/file/send-file-formdata-punctuation.any.js": all,
      "FileAPI/file/send-file-formdata-utf-8.any.js": all,
    },
  },
  {
    reason: "They expect an insecure context.",
    subtests: { "WebCryptoAPI/historical.any.js": /^Non-secure context/ },
  },
] satisfies ExpectedFailure[];
