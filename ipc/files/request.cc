#include "ipc/files/request.h"

#include <algorithm>

#include "ipc/context/protocol.h"

namespace bulkhead::ipc {

FileRequest FileRequest::read(wire::FileRequest::Reader in) {
  return {.operation = in.getOperation(),
          .file = in.getFile(),
          .path = asText(in.getPath().asBytes()),
          .other = asText(in.getOther().asBytes()),
          .flags = in.getFlags(),
          .mode = in.getMode(),
          .position = in.getPosition(),
          .length = in.getLength(),
          .data = in.getData(),
          .accessed = in.getAccessed(),
          .modified = in.getModified()};
}

void FileRequest::write(wire::FileRequest::Builder out) const {
  out.setOperation(operation);
  out.setFile(file);
  std::ranges::copy(path, out.initPath(path.size()).begin());
  std::ranges::copy(other, out.initOther(other.size()).begin());
  out.setFlags(flags);
  out.setMode(mode);
  out.setPosition(position);
  out.setLength(length);
  out.setData(toWire(data));
  out.setAccessed(accessed);
  out.setModified(modified);
}

FileReply FileReply::read(wire::FileReply::Reader in) {
  return {.failure = Failure::read(in.getFailure()),
          .number = in.getNumber(),
          .data = in.getData(),
          .file = in.getFile(),
          .lendable = in.getLendable()};
}

void FileReply::write(wire::FileReply::Builder out) const {
  if (failure.code != 0) return failure.write(out.initFailure());
  out.setNumber(number);
  out.setData(toWire(data));
  out.setFile(file);
  out.setLendable(lendable);
}

}  // namespace bulkhead::ipc
