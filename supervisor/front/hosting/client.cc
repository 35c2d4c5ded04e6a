#include "supervisor/front/hosting/client.h"

#include <unistd.h>

#include "supervisor/base/violation.h"
#include "supervisor/front/hosting/host_files.h"
#include "supervisor/front/hosting/hosting.h"
#include "supervisor/front/hosting/sandbox_tab.h"
#include "supervisor/tabs/codec.h"

namespace bulkhead {
namespace {

constexpr size_t kLongestError = 4 * kKiB;

std::unexpected<Refusal> refusal(wire::Refusal why, std::string message) {
  return std::unexpected(Refusal{.why = why, .message = std::move(message)});
}

void encode(const Terms& terms, wire::Event::Hello::Builder hello) {
  hello.setVersion(ipc::kHostProtocolVersion);
  ipc::writeLimits(terms.limits.values(), hello.initLimits());
}

Reason decodeReason(capnp::Text::Reader name) {
  for (const Reason reason :
       {Reason::kCompleted, Reason::kCpu, Reason::kBlocked, Reason::kTimeout, Reason::kOutput, Reason::kViolation}) {
    if (nameOf(reason) == name.cStr()) return reason;
  }
  return Reason::kTerminated;
}

std::expected<Tab::Spec, Refusal> withFiles(Tab::Spec spec, const ClientSocket::Descriptors& descriptors,
                                            std::optional<size_t> bytes = {}) {
  if (!spec.mounts.folder) return spec;
  if (descriptors.empty()) return refusal(wire::Refusal::FAILED, "the supervisor has run out of descriptors");
  const auto filled = fill(*spec.mounts.folder, descriptors[0], bytes.value_or(sizeOfMemory(descriptors[0])));
  if (!filled) return refusal(wire::Refusal::INVALID, filled.error().reason);
  return spec;
}

std::expected<Tab::Spec, Refusal> withProgram(Tab::Spec spec, wire::Request::Exec::Reader exec,
                                              ClientSocket::Descriptors files) {
  if (files.size() != 2) return refusal(wire::Refusal::FAILED, "the supervisor has run out of descriptors");
  const size_t listBytes = exec.getFileListBytes();
  require(listBytes <= sizeOfMemory(files[0]), "it sent less than it said");
  const size_t sourceBytes = sizeOfMemory(files[0]) - listBytes;
  if (sourceBytes > kMaxCodeBytes) return refusal(wire::Refusal::INVALID, "the source is larger than 256M");
  std::string source(sourceBytes, '\0');
  source.resize(std::max<ssize_t>(pread(files[0], source.data(), source.size(), static_cast<off_t>(listBytes)), 0));

  const std::string filename = ipc::toString(exec.getFilename());
  if (spec.script.label.empty()) spec.script.label = filename.empty() ? "program" : toLabel(filename);
  spec.script.path = normalPath(spec.cwd, filename.empty() ? "[eval]" : filename);
  spec.script.code = CodeFile{.path = spec.script.path, .source = std::move(source)};
  for (const auto argument : exec.getArgs()) spec.args.push_back(ipc::toString(argument));
  if (sizeOfMemory(files[1]) > 0) {
    const auto input = std::make_shared<kj::AutoCloseFd>(kj::mv(files[1]));
    spec.input = [input] { return files::reopen(*input, 0); };
  }
  return withFiles(std::move(spec), files, listBytes);
}

}  // namespace

Client::Client(Hosting& hosting, kj::AutoCloseFd socket)
    : hosting_(hosting),
      socket_(
          hosting.supervisor().events(), kj::mv(socket),
          {.received = [this](capnp::MessageReader& message,
                              auto descriptors) { handle(message.getRoot<wire::Request>(), std::move(descriptors)); },
           .ended = [this] { hosting_.remove(*this); }}) {
  ClientSocket::Descriptors board;
  board.push_back(ipc::createMemory("bulkhead-call-board", sizeof(ipc::CallBoard), ipc::Shrinking::kForbidden));
  board_ = std::make_shared<ipc::Mapping>(ipc::Mapping::shared(board[0], sizeof(ipc::CallBoard)));
  send(0, [&](wire::Event::Builder event) { encode(hosting.terms(), event.initHello()); }, std::move(board));
}

Client::~Client() {
  for (const auto& [id, hosted] : hosted_) hosted->abandon();
}

std::shared_ptr<ipc::CallSlot> Client::callSlot(uint32_t id) const {
  return {board_, &reinterpret_cast<ipc::CallBoard*>(board_->bytes().data())->at(id)};
}

void Client::send(uint32_t id, const Fill& fill, ClientSocket::Descriptors descriptors) {
  capnp::MallocMessageBuilder message(ipc::sizeHint().wordCount);
  auto event = message.initRoot<wire::Event>();
  event.setId(id);
  fill(event);
  socket_.send(message, std::move(descriptors));
}

void Client::refuse(uint32_t id, const Refusal& refusal) {
  send(id, [&](wire::Event::Builder event) {
    auto refused = event.initRefused();
    refused.setWhy(refusal.why);
    refused.setMessage(ipc::toWire(refusal.message.substr(0, kLongestError)));
  });
}

void Client::handle(wire::Request::Reader request, ClientSocket::Descriptors descriptors) {
  const uint32_t id = request.getId();
  const auto found = hosted_.find(id);
  if (request.isSpawn() || request.isMakeTemplate() || request.isExec()) {
    require(id < ipc::kMaxHosted && found == hosted_.end(), "it asked for an id that it cannot have");
    if (const auto full = hosting_.refusalOfOneMore(request.isMakeTemplate())) return refuse(id, *full);
    Made made = make(request, std::move(descriptors));
    if (!made) return refuse(id, made.error());
    hosted_[id] = made->get();
    return hosting_.admit(std::move(*made));
  }
  if (found == hosted_.end()) return;
  HostedTab& hosted = *found->second;
  if (request.isStop()) {
    const auto stop = request.getStop();
    return hosted.stop(decodeReason(stop.getReason()), ipc::toString(stop.getError()).substr(0, kLongestError));
  }
  if (request.isResume()) return hosted.setResting(false);
  if (request.isWatch()) return hosted.watchCall();
  if (request.isCheckCalls()) return hosted.checkCalls();
  if (request.isFile()) return hosted.serveFile(request.getFile(), descriptors);
  if (request.getUsage().getRest()) hosted.setResting(true);
  hosted.sendUsage();
}

Client::Made Client::make(wire::Request::Reader request, ClientSocket::Descriptors descriptors) {
  const uint32_t id = request.getId();
  if (request.isMakeTemplate()) return makeSandbox(id, request.getMakeTemplate(), std::nullopt, descriptors);
  if (request.isSpawn())
    return makeSandbox(id, request.getSpawn().getSpec(), request.getSpawn().getTemplate(), descriptors);
  return applyTerms(hosting_.terms(), request.getExec().getSpec())
      .and_then([&](Tab::Spec spec) { return withProgram(std::move(spec), request.getExec(), std::move(descriptors)); })
      .transform([&](Tab::Spec spec) {
        return std::make_unique<HostedTab>(*this, id, std::move(spec), request.getExec().getHasChannel());
      });
}

Client::Made Client::makeSandbox(uint32_t id, wire::Spec::Reader asked, std::optional<uint32_t> origin,
                                 const ClientSocket::Descriptors& descriptors) {
  std::shared_ptr<FrozenTemplate> frozen;
  if (origin) {
    const auto found = hosted_.find(*origin);
    if (found != hosted_.end() && found->second->isTemplate())
      frozen = dynamic_cast<SandboxTab&>(*found->second).frozen();
    if (!frozen) return refusal(wire::Refusal::INVALID, "its template is closed");
  }
  return applyTerms(hosting_.terms(), asked)
      .and_then([&](Tab::Spec spec) { return withFiles(std::move(spec), descriptors); })
      .transform([&](const Tab::Spec& spec) -> std::unique_ptr<HostedTab> {
        return std::make_unique<SandboxTab>(*this, id, spec, std::move(frozen), asked.getIsLive());
      });
}

}  // namespace bulkhead
