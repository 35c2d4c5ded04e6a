import * as Comlink from "comlink";

class Index {
  #documents = new Map();

  async addAll(documents, onProgress) {
    const entries = Object.entries(documents);
    for (const [name, text] of entries) {
      this.#documents.set(name, text);
      await onProgress(this.#documents.size, entries.length);
    }
  }

  search(word) {
    return [...this.#documents.keys()].filter((name) => this.read(name).includes(word));
  }

  read(name) {
    if (!this.#documents.has(name)) throw new RangeError(`there is no document "${name}"`);
    return this.#documents.get(name);
  }
}

Comlink.expose({ Index, sum: (bytes) => bytes.reduce((total, byte) => total + byte, 0) });
