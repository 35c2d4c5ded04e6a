#define ZLIB_CONST
#include <brotli/decode.h>
#include <brotli/encode.h>
#include <malloc.h>
#include <zlib.h>

#include <cstring>

#include "js-api/attached.h"
#include "js-api/natives.h"
#include "js-api/realm.h"

namespace bulkhead::js {
namespace {

/** The libraries allocate through these, so that abandoned streams are collected before the tab meets its limit. */
void* allocate(void* surroundings, size_t size) {
  void* memory = std::malloc(size);
  if (memory != nullptr) static_cast<Surroundings*>(surroundings)->charge(malloc_usable_size(memory));
  return memory;
}

void release(void* surroundings, void* memory) {
  static_cast<Surroundings*>(surroundings)->refund(malloc_usable_size(memory));
  std::free(memory);
}

/** What is left of one step's input and output. */
struct Flow {
  const uint8_t* input;
  size_t inputLeft;
  uint8_t* output;
  size_t outputLeft;
};

class Codec {
 public:
  Codec() = default;
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  virtual ~Codec() = default;

  /** Goes on until the input is used or the output is full. True at the end of the data. Throws if that is bad. */
  virtual bool step(Flow& flow, bool isLast) = 0;
};

class Zlib final : public Codec {
 public:
  Zlib(Surroundings& surroundings, int windowBits, bool compresses) : compresses_(compresses) {
    stream_.zalloc = [](void* surroundings, uInt count, uInt size) {
      return allocate(surroundings, size_t{count} * size);
    };
    stream_.zfree = release;
    stream_.opaque = &surroundings;
    check(compresses ? deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, windowBits, 8, Z_DEFAULT_STRATEGY)
                     : inflateInit2(&stream_, windowBits));
  }
  ~Zlib() override { (compresses_ ? deflateEnd : inflateEnd)(&stream_); }

  bool step(Flow& flow, bool isLast) override {
    stream_.next_in = flow.input;
    stream_.avail_in = std::min<size_t>(flow.inputLeft, UINT32_MAX);
    stream_.next_out = flow.output;
    stream_.avail_out = flow.outputLeft;
    const int result = compresses_ ? deflate(&stream_, isLast ? Z_FINISH : Z_NO_FLUSH) : inflate(&stream_, Z_NO_FLUSH);
    flow.inputLeft -= stream_.next_in - flow.input;
    flow.outputLeft = stream_.avail_out;
    check(result);
    return result == Z_STREAM_END;
  }

 private:
  void check(int result) const {
    // Z_BUF_ERROR says only that there was nothing to do.
    if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR) return;
    throw std::runtime_error(stream_.msg != nullptr ? stream_.msg : zError(result));
  }

  z_stream stream_{};
  bool compresses_;
};

class BrotliEncoder final : public Codec {
 public:
  explicit BrotliEncoder(Surroundings& surroundings)
      : state_(BrotliEncoderCreateInstance(allocate, release, &surroundings)) {
    // About as fast as zlib. The library's default is meant for compressing ahead of time.
    BrotliEncoderSetParameter(state_, BROTLI_PARAM_QUALITY, 5);
  }
  ~BrotliEncoder() override { BrotliEncoderDestroyInstance(state_); }

  bool step(Flow& flow, bool isLast) override {
    if (BrotliEncoderCompressStream(state_, isLast ? BROTLI_OPERATION_FINISH : BROTLI_OPERATION_PROCESS,
                                    &flow.inputLeft, &flow.input, &flow.outputLeft, &flow.output, nullptr) == 0) {
      throw std::runtime_error("the encoder failed");
    }
    return BrotliEncoderIsFinished(state_) != 0;
  }

 private:
  BrotliEncoderState* state_;
};

class BrotliDecoder final : public Codec {
 public:
  explicit BrotliDecoder(Surroundings& surroundings)
      : state_(BrotliDecoderCreateInstance(allocate, release, &surroundings)) {}
  ~BrotliDecoder() override { BrotliDecoderDestroyInstance(state_); }

  bool step(Flow& flow, bool /*isLast*/) override {
    const auto result =
        BrotliDecoderDecompressStream(state_, &flow.inputLeft, &flow.input, &flow.outputLeft, &flow.output, nullptr);
    if (result == BROTLI_DECODER_RESULT_ERROR) {
      throw std::runtime_error(BrotliDecoderErrorString(BrotliDecoderGetErrorCode(state_)));
    }
    return result == BROTLI_DECODER_RESULT_SUCCESS;
  }

 private:
  BrotliDecoderState* state_;
};

using AttachedCodec = Attached<std::unique_ptr<Codec>>;

std::unique_ptr<Codec> createCodec(Surroundings& surroundings, std::string_view format, bool compresses) {
  if (format == "gzip") return std::make_unique<Zlib>(surroundings, MAX_WBITS + 16, compresses);
  if (format == "deflate") return std::make_unique<Zlib>(surroundings, MAX_WBITS, compresses);
  if (format == "deflate-raw") return std::make_unique<Zlib>(surroundings, -MAX_WBITS, compresses);
  if (compresses) return std::make_unique<BrotliEncoder>(surroundings);
  return std::make_unique<BrotliDecoder>(surroundings);
}

void openCodec(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  AttachedCodec::attach(isolate, call[0],
                        createCodec(Realm::of(call).surroundings(), toUtf8(isolate, call[1]), call[2]->IsTrue()));
}

void stepCodec(Call call) {
  const Bytes input = contentsOf(call[1]);
  const MutableBytes output = contentsOf(call[2]);
  Flow flow{input.data(), input.size(), output.data(), output.size()};
  try {
    call.GetReturnValue().Set(AttachedCodec::of(call[0])->step(flow, call[3]->IsTrue()));
  } catch (const std::runtime_error& error) {
    call.GetReturnValue().Set(toJs(call.GetIsolate(), error.what()));
  }
  const std::array counts{static_cast<double>(input.size() - flow.inputLeft),
                          static_cast<double>(output.size() - flow.outputLeft)};
  std::memcpy(contentsOf(call[4]).data(), counts.data(), sizeof counts);
}

void closeCodec(Call call) { AttachedCodec::of(call[0]).reset(); }

constexpr auto kNatives = std::to_array<Native>({
    {"openCodec", openCodec},
    {"stepCodec", stepCodec},
    {"closeCodec", closeCodec},
});
const Registration kRegistration(kNatives);

}  // namespace

}  // namespace bulkhead::js
