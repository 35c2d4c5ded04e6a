// The twin of ../../../hosted/platform.ts, which says what each member is for. It runs once a context has a host.
import { Format } from "../../../../ipc/context/supervisor.capnp.ts";
import { Stream } from "../../../../ipc/context/vitals.capnp.ts";
import { addFrame } from "../../../errors/frames.ts";
import { job } from "../../../global/job.ts";
import { loadBundle } from "../../../lazy/lazy.ts";
import { describeSource } from "../../../modules/source_kinds.ts";
import { native } from "../../../native.ts";
import { fetchThroughHost } from "../../hosted/fetching.ts";
import * as modules from "../../hosted/modules.ts";
import { forgetLevel, printToHost } from "../../hosted/output.ts";
import { leaveScopesAfterErrors, moveSocketsToWriters, shareScopesWithStores } from "../../hosted/scopes.ts";
import { cancelTimersOf, checkTicks, followTasks } from "../../hosted/tasks.ts";
import { binding, internal, process } from "../../internals.ts";
import { pathToFileUrl } from "../url/file_url.ts";

type Web = typeof import("../../../hosted/platform.ts");

const { Buffer } = internal("buffer");
const { DOMException } = binding("messaging");
const typeScript = () => loadBundle<typeof import("../../../modules/typescript.bundle.ts")>("typescript");
const undici = () => internal("internal/deps/undici/undici");

native.noteBufferPrototype(Buffer.prototype);
modules.askHostForModules();
fetchThroughHost();

export const platform: Web["platform"] = {
  prepare() {
    shareScopesWithStores();
    leaveScopesAfterErrors();
    moveSocketsToWriters();
    followTasks();
    printToHost();
    process.argv = [process.execPath];
    return modules.prepareLoaders();
  },
  settleIn(cwd, cores) {
    job.cores = cores;
    if (cwd === job.cwd) return;
    const path = `${cwd === "/" ? "" : cwd}/[sandbox]`;
    Object.assign(job, { cwd, path, url: pathToFileUrl(path) });
    modules.moveRequireTo(path);
  },
  cwd: () => job.cwd,
  ownUrl: () => job.url,
  pathToFileUrl,

  describeSource: (name, text) => describeSource(name, name, text),
  stripCell: (name, text) =>
    typeScript().cellToJavaScript({ url: name, path: name, text, format: Format.Detect, isJson: false }),
  isModuleSyntax: modules.isModuleSyntax,
  loadModule: modules.loadModule,
  loadCommonJs: modules.loadCommonJs,
  importModule: modules.importModule,
  suppliedTextAt: modules.suppliedTextAt,
  supplyModule: modules.supplyModule,

  cancelTimersOf,
  afterTermination() {
    internal("internal/async_hooks").clearAsyncIdStack();
    forgetLevel();
    checkTicks();
    modules.forgetUnfinishedModules();
  },

  DOMException,
  isError: (value): value is Error => native.isNativeError(value) || value instanceof DOMException,
  isProxy: (object) => native.proxyDetails(object) !== undefined,
  stateOf: (promise) => native.promiseDetails(promise),
  inspect: (value) => internal("util").inspect(value),
  printError: (text) => native.print(Stream.Err, text),
  withSyntaxPlace(error) {
    if (error instanceof SyntaxError) addFrame(error, native.placeOf(error));
    return error;
  },
  lineOf: (error) => native.placeOf(error)[1],
  addFrame: (error, file, line, column) => addFrame(error, [file, line, column, ""]),
  encodeUtf8: (text) => Buffer.from(text),
  decodeUtf8: (bytes) => Buffer.from(bytes).toString(),

  openBroadcast: (name) => new (internal("worker_threads").BroadcastChannel)(name),
  get ReadableStream() {
    return internal("stream/web").ReadableStream;
  },
  get Request() {
    return undici().Request;
  },
  get Response() {
    return undici().Response;
  },
  // Node.js does not tell whether a body is there whole.
  takeWholeBody: () => undefined,

  loadCells: () => loadBundle("cell_syntax"),
};
