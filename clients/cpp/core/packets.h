#pragma once

#include <capnp/message.h>
#include <kj/io.h>

#include <variant>

#include "clients/cpp/core/options.h"

// The messages of ipc/embedding/host.capnp as plain structs.
namespace bulkhead::core {

struct Packet {
  uint32_t id;
  kj::Array<capnp::word> words;
  /** The contents of the memfds that travel beside it. They take no descriptor until then. */
  std::vector<std::string> files{};
  /** If they cannot be made, it goes without them, and the supervisor says so. */
  bool goesWithoutFiles = false;
};

namespace request {

Packet spawn(uint32_t id, const Spec& spec, std::string fileList, uint32_t templateId);
Packet makeTemplate(uint32_t id, const Spec& spec, std::string fileList);
Packet exec(uint32_t id, const Spec& spec, std::string fileList, std::string_view source, std::string_view input,
            bool hasChannel);
Packet stop(uint32_t id, Reason reason, const std::string& error);
Packet usage(uint32_t id, bool rest);
Packet resume(uint32_t id);
Packet watch(uint32_t id);
Packet checkCalls(uint32_t id);
Packet file(uint32_t id, FileAction action, const std::string& path, std::string_view contents);
/** The supervisor reads it, and does nothing. */
Packet nothing();

}  // namespace request

/** The last that is heard of a sandbox, template or program. */
struct Ending {
  /** As a call would report it, even if nothing went wrong. */
  CallFailure failure;
  int exitCode = 0;
  /** False if it was refused, or the supervisor could not be asked. */
  bool hasRun = false;
  /** The supervisor was given up on, so what it had been asked to stop ends for the reason that was asked for. */
  bool isUnanswered = false;
};

struct Event {
  struct Hello {
    uint32_t version;
    Bounds caps;
  };
  struct Opened {};
  struct Frozen {};
  struct Output {
    bool isError;
    /** It lies in the packet. */
    std::string_view text;
  };

  struct File {
    int code;
    std::string message;
  };

  uint32_t id = 0;
  std::variant<Hello, Opened, Frozen, Output, Usage, File, Ending> what;
  std::vector<kj::AutoCloseFd> descriptors{};
};

/** Of a memfd that has travelled beside an event. Throws std::system_error. */
std::string contentsOf(int memory);

/** Throws kj::Exception or std::runtime_error if it is malformed. */
Event parseEvent(capnp::MessageReader& packet);

}  // namespace bulkhead::core
