import type { Amendments } from "../amend.ts";

export const URL_PATTERN: Amendments = {
  file: /urlpattern-polyfill/,
  prelude: `
    import { URL } from "./url/url.ts";
    import { canonicalHostname, canonicalPort, codePointAt, RegExpWithSets as RegExp } from "./urlpattern/corrections.ts";
  `,
  // The one-letter names are those of the pinned version. The package keeps each function's real name beside it.
  edits: [
    // Hosts and ports are read as the URL parser reads them.
    ['a(j,"hostnameEncodeCallback")', "j=canonicalHostname"],
    ['a(G,"portEncodeCallback")', "G=canonicalPort"],
    // In `lexer`: a group's name is read by code points.
    ["let i=e.substr(s,1);", "let i=codePointAt(e,s);"],
    ["{f+=e[s++];continue}", "{f+=i;s+=i.length;continue}"],
    // A misspelling, which cost the scheme its default port.
    ['"wws"', '"wss"'],
  ],
};
