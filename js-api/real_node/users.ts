// `process.setuid` and its kin. A sandbox knows one user, and can become no other.
import { errors, errorWithCode, internal, process, replace } from "./internals.ts";

const { validateArray, validateUint32 } = internal("internal/validators");

function validateId(id: unknown, name: string): void {
  if (typeof id === "number") validateUint32(id, name);
  else if (typeof id !== "string") throw new errors.codes.ERR_INVALID_ARG_TYPE(name, ["number", "string"], id);
}

function lookUp(kind: "User" | "Group", id: unknown): void {
  if (typeof id === "string" && id !== "nobody") throw new errors.codes.ERR_UNKNOWN_CREDENTIAL(kind, id);
}

const checkOne = (kind: "User" | "Group") => (id: unknown) => {
  validateId(id, "id");
  lookUp(kind, id);
};

const CHECKS: Record<string, (first: unknown, second: unknown) => void> = {
  setuid: checkOne("User"),
  seteuid: checkOne("User"),
  setgid: checkOne("Group"),
  setegid: checkOne("Group"),
  setgroups(groups) {
    validateArray(groups, "groups");
    for (const [i, id] of (groups as unknown[]).entries()) validateId(id, `groups[${i}]`);
    for (const id of groups as unknown[]) lookUp("Group", id);
  },
  initgroups(user, extraGroup) {
    validateId(user, "user");
    validateId(extraGroup, "extraGroup");
    lookUp("Group", extraGroup);
  },
};

for (const [name, check] of Object.entries(CHECKS)) {
  replace(process, name, () => (first, second) => {
    check(first, second);
    throw errorWithCode("EPERM", `EPERM, process.${name}() cannot work in a sandbox, which has no user to change`);
  });
}
