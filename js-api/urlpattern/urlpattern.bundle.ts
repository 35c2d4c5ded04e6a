// https://urlpattern.spec.whatwg.org/, as the urlpattern-polyfill package has it. See also amendments.ts.
import { URLPattern } from "urlpattern-polyfill/urlpattern";
import { defineInterface } from "../webidl.ts";

defineInterface({ URLPattern }, [
  "protocol",
  "username",
  "password",
  "hostname",
  "port",
  "pathname",
  "search",
  "hash",
  "hasRegExpGroups",
]);

export { URLPattern };
