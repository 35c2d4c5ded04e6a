import type { Amendments } from "../amend.ts";

export const URL_PATTERN: Amendments = {
  file: /urlpattern-polyfill/,
  prelude: `
    import { URL } from "./url/url.ts";
    import { canonicalHostname, canonicalPort } from "./urlpattern/canonical.ts";
    import { PlatformObject } from "./webidl.ts";
  `,
  edits: [
    // So that cloning one is refused.
    [/=class(\{#[^()]*constructor\(\w=\{\},\w,\w\)\{)/g, 1, "=class extends PlatformObject$1super();"],
    // Regular expressions have the `v` flag.
    [/\?"ui":"u"/g, 1, '?"vi":"v"'],
    // A name is read by code points.
    [
      /(\w)=(\w)\.substr\((\w),1\)(;if\(.{40,60}?\)\{\w\+=)\2\[\3\+\+\]/g,
      1,
      "$1=String.fromCodePoint($2.codePointAt($3))$4$1,$3+=$1.length",
    ],
    // Hosts and ports are read as the URL parser reads them.
    [/\w+\((\w+),"hostnameEncodeCallback"\)/g, 1, "$1=canonicalHostname"],
    [/\w+\((\w+),"portEncodeCallback"\)/g, 1, "$1=canonicalPort"],
    // A misspelling, which cost the scheme its default port.
    [/"wws"/g, 1, '"wss"'],
  ],
};
