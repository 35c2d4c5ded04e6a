#include "supervisor/tabs/codec.h"

#include <fmt/format.h>

#include "supervisor/base/violation.h"
#include "supervisor/process/stack_size.h"
#include "supervisor/tabs/supervisor.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {
namespace {

using ipc::toWire;

constexpr std::string_view kNameless = "a worker";

std::string labelOf(const Script& script) {
  const std::string name = !script.name.empty() ? script.name : script.path.substr(script.path.rfind('/') + 1);
  return name.empty() ? std::string(kNameless) : toLabel(name);
}

void encode(const QueuedMessage& message, const std::vector<ipc::PortId>& ports, wire::Message::Builder out) {
  if (message.spilled) {
    encode(*message.spilled, out.getClone().initSpilled());
  } else {
    out.getClone().setInline(toWire(message.clone));
  }
  out.setPorts(kj::arrayPtr(ports.data(), ports.size()));
  out.setSpare(message.spare);
  auto memory = out.initMemory(message.memory.size());
  for (unsigned i = 0; i < memory.size(); i++) encode(*message.memory[i], memory[i]);
}

void encode(const PeerClosed& closed, wire::Outcome::Builder out) {
  if (!closed.outcome) return;
  out.setReason(toWire(std::string(nameOf(closed.outcome->reason))));
  out.setComplaint(toWire(closed.complaint));
  out.setIsAccident(closed.outcome->isAccident);
  out.setCpuMs(Milliseconds(closed.outcome->cpu).count());
  out.setWallMs(Milliseconds(closed.outcome->wall).count());
  out.setPeakBytes(closed.outcome->peakBytes);
}

/** From the tab's variables, since a worker keeps these whatever its own permissions are. */
void encodeLocale(const Permissions& tab, wire::Job::Builder out) {
  const auto valueOf = [&](const char* name) {
    const auto found = tab.env.find(name);
    return found != tab.env.end() ? found->second : std::nullopt;
  };
  if (const auto zone = valueOf("TZ")) out.setTimeZone(toWire(*zone));
  for (const char* name : {"LC_ALL", "LC_MESSAGES", "LANG"}) {
    if (const std::string locale = valueOf(name).value_or(""); !locale.empty()) return out.setLocale(toWire(locale));
  }
}

}  // namespace

std::string toLabel(std::string name) {
  std::ranges::replace_if(name, [](unsigned char c) { return c < ' '; }, '?');
  return fmt::format("{:.100}", name);
}

std::string decodeKey(capnp::Data::Reader key) {
  require(key.size() <= 64, "it sent a key that is too long");
  return std::string(asText(key));
}

Script decode(wire::Script::Reader script) {
  require(script.getFormat() <= wire::Format::CLASSIC, "it named an unknown format");
  Script decoded{.path = decodeName(script.getPath()),
                 .url = decodeName(script.getUrl()),
                 .name = decodeName(script.getName()),
                 .format = script.getFormat()};
  decoded.label = labelOf(decoded);
  return decoded;
}

Limits decode(wire::Limits::Reader limits) {
  const ipc::LimitValues values = ipc::readLimits(limits);
  require(std::ranges::all_of(values, [](double value) { return value >= 0; }),
          "it set a limit that is not a positive number");
  return Limits::of(values);
}

Narrowing decode(wire::Narrowing::Reader permissions) {
  size_t bytes = 0;
  const auto list = [&](bool present, capnp::List<capnp::Text>::Reader entries) -> Narrowing::List {
    if (!present) return std::nullopt;
    require(entries.size() <= ipc::kMaxGrants, "it gave a worker too many grants");
    std::vector<std::string> decoded;
    for (const auto entry : entries) {
      require((bytes += entry.size()) <= ipc::kMaxGrantBytes, "it gave a worker too many grants");
      decoded.push_back(ipc::toString(entry));
    }
    return decoded;
  };
  return {.read = list(permissions.hasRead(), permissions.getRead()),
          .write = list(permissions.hasWrite(), permissions.getWrite()),
          .net = list(permissions.hasNet(), permissions.getNet()),
          .listen = list(permissions.hasListen(), permissions.getListen()),
          .env = list(permissions.hasEnv(), permissions.getEnv()),
          .imports = list(permissions.hasImports(), permissions.getImports())};
}

Parcel decode(wire::Message::Reader message) {
  Parcel parcel{.spare = message.getSpare()};
  if (const auto clone = message.getClone(); clone.isSpilled()) {
    parcel.spilled = clone.getSpilled().getId();
  } else {
    require(clone.isInline(), "it sent a message without a clone");
    parcel.clone = clone.getInline();
  }
  const auto ports = message.getPorts();
  const auto memory = message.getMemory();
  require(ports.size() <= ipc::kMaxAttachments && memory.size() <= ipc::kMaxAttachments,
          "it attached too much to one message");
  for (const ipc::PortId port : ports) parcel.ports.push_back(port);
  for (const auto held : memory) parcel.memory.push_back(held.getId());
  return parcel;
}

Outcome decodeAccident(wire::Outcome::Reader accident) {
  constexpr std::array kReasons{Reason::kError, Reason::kMemory, Reason::kViolation, Reason::kCrashed};
  const auto* reason =
      std::ranges::find_if(kReasons, [&](Reason it) { return nameOf(it) == accident.getReason().cStr(); });
  require(reason != kReasons.end(), "it named a reason that is no accident");
  std::string line = decodeName(accident.getComplaint());
  std::ranges::replace(line, '\n', ' ');
  // A shared worker's own.
  if (*reason == Reason::kError) return {.reason = *reason, .error = std::move(line)};
  const bool isNameless = line.starts_with(kNameless);
  return {.reason = *reason,
          .error = "nothing was listening when its worker" + (isNameless ? line.substr(kNameless.size()) : ' ' + line)};
}

void encode(const Code& code, wire::Code::Builder out) {
  if (code) {
    auto file = out.initFile();
    file.setPath(toWire(code->path));
    file.setSource(toWire(asBytes(code->source)));
    file.setPackageFormat(code->packageFormat);
  } else {
    auto failure = out.initFailure();
    failure.setKind(code.error().kind);
    failure.setMessage(toWire(code.error().message));
  }
}

void encode(const Region& region, wire::Memory::Builder out) {
  out.setId(region.id());
  out.setBytes(region.size());
}

void encode(const Taken& taken, wire::Entry::Builder out) {
  if (const auto* message = std::get_if<std::shared_ptr<const QueuedMessage>>(&taken.entry)) {
    encode(**message, taken.ports, out.initMessage());
  } else if (const auto* lane = std::get_if<Lane>(&taken.entry)) {
    encode(*lane->region, out.initLane());
  } else if (const auto* closed = std::get_if<PeerClosed>(&taken.entry)) {
    encode(*closed, out.initClosed());
  } else {
    out.setLaneEnd();
  }
}

void encodeJob(Context& context, const Code& code, wire::Job::Builder out) {
  const Script& script = context.script();
  auto described = out.initScript();
  described.setPath(toWire(script.path));
  described.setUrl(toWire(script.url));
  described.setName(toWire(script.name));
  described.setFormat(script.format);
  if (!script.path.empty()) encode(code, out.initCode());

  const Tab::Spec& spec = context.tab().spec();
  out.setCwd(toWire(spec.cwd));
  auto args = out.initArgs(spec.args.size());
  for (unsigned i = 0; i < args.size(); i++) args.set(i, toWire(spec.args[i]));
  if (spec.isHosted) encodeLocale(*spec.permissions, out);
  if (spec.kind == ipc::Kind::kNode) {
    const auto variables = context.permissions()->variables();
    auto environment = out.initEnvironment(variables.size());
    for (unsigned i = 0; i < environment.size(); i++) environment.set(i, toWire(variables[i]));
    out.setMemoryBytes(context.memory().tightestLimit().bytes());
  }
  out.setCores(context.tab().supervisor().cores());
  out.setColorOut(spec.colorOut);
  out.setColorErr(spec.colorErr);
  if (spec.terminal) {
    auto terminal = out.initTerminal();
    terminal.setColumnsOut(spec.terminal->columnsOut);
    terminal.setColumnsErr(spec.terminal->columnsErr);
    terminal.setRows(spec.terminal->rows);
  }
  out.setStackBytes(stackBytesFor(context.limits().amount(Limit::kStack)));
  if (const DebugHooks* hooks = context.debugHooks()) hooks->completeJob(out);
}

size_t wireBytesOf(const Code& code) {
  return 64 + (code ? code->path.size() + code->source.size() : code.error().message.size());
}

size_t wireBytesOf(const Taken& taken) {
  const auto* message = std::get_if<std::shared_ptr<const QueuedMessage>>(&taken.entry);
  return 96 + (message != nullptr ? (*message)->clone.size() : 0);
}

}  // namespace bulkhead
