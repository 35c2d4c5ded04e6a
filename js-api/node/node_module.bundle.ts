// https://nodejs.org/api/module.html
import { builtins } from "../lazy/lazy.ts";
import { Module, createRequire as requireOf } from "../modules/commonjs.ts";
import { findBuiltin } from "../modules/specifiers.ts";
import { URL } from "../url/url.ts";
import { invalidArgValue } from "./node.bundle.ts";
import { fileURLToPath } from "./node_url.bundle.ts";

export function createRequire(from: unknown): unknown {
  const path = from instanceof URL || `${from}`.startsWith("file:") ? fileURLToPath(from) : from;
  if (typeof path === "string" && path.startsWith("/")) return requireOf(new Module(path));
  throw invalidArgValue("filename", from, "must be a file: URL or an absolute path");
}

export const builtinModules = [...builtins.keys()].map((url) => url.slice("node:".length)).sort();

export const isBuiltin = (name: unknown) => typeof name === "string" && findBuiltin(name) !== undefined;
