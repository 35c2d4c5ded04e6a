// isolated-vm has none of the web's classes. This is the least of them that the tenant needs, with no checks.
globalThis.Headers = class Headers extends Map {
  constructor(init = []) {
    super();
    for (const [name, value] of init[Symbol.iterator] ? init : Object.entries(init)) this.set(name, value);
  }
  get(name) {
    return super.get(name.toLowerCase()) ?? null;
  }
  set(name, value) {
    return super.set(name.toLowerCase(), value);
  }
};

globalThis.Request = class Request {
  constructor(url, { method, headers }) {
    Object.assign(this, { url, method, headers: new Headers(headers) });
  }
};

globalThis.Response = class Response {
  constructor(body, { status = 200, headers } = {}) {
    Object.assign(this, { body, status, headers: new Headers(headers) });
  }
  async text() {
    return this.body;
  }
};
