#include "clients/cpp/core/outbox.h"

#include <algorithm>

namespace bulkhead::core {

void HeldFrame::own() {
  if (storage_) return;
  storage_ = std::make_unique_for_overwrite<char[]>(bytes());
  char* end = storage_.get();
  const auto copy = [&](std::string_view part) {
    const char* start = std::exchange(end, std::ranges::copy(part, end).out);
    return std::string_view(start, part.size());
  };
  frame_.name = copy(frame_.name);
  frame_.text = copy(frame_.text);
  frame_.value = asBytes(copy(asText(frame_.value)));
}

void Outbox::send(ipc::Channel& channel, HeldFrame frame) {
  if (frames_.empty()) {
    sent_ = 0;
    if (channel.write(frame.get(), sent_)) return;
  }
  own();
  bytes_ += frames_.emplace_back(std::move(frame)).bytes();
}

void Outbox::own() {
  if (!frames_.empty()) frames_.back().own();
}

void Outbox::flush(ipc::Channel& channel) {
  while (!frames_.empty() && channel.write(frames_.front().get(), sent_)) {
    bytes_ -= frames_.front().bytes();
    frames_.pop_front();
    sent_ = 0;
  }
}

}  // namespace bulkhead::core
