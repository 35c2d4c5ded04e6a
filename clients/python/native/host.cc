#include "clients/python/native/host.h"

#include "clients/python/native/operation.h"
#include "clients/python/native/values.h"

namespace bulkhead::python {
namespace {

using namespace nb::literals;
using core::Reply;

class PythonHost final : public core::Host {
 public:
  explicit PythonHost(nb::handle host) : host_(share(host)), call_(share(nb::getattr(host, "call"))) {}

  void call(size_t function, Bytes arguments, Reply reply) override {
    Visit::callBack([&] {
      nb::object list;
      try {
        list = decode(arguments, reply.maxValueBytes());
      } catch (const clone::CloneFault& error) {
        if (error.kind() == clone::CloneFault::Kind::kMalformed) return reply.unreadable(error.what());
        return reply.fail("DataCloneError", error.what(), nullptr);
      }
      if (!PyList_CheckExact(list.ptr())) return reply.unreadable("the arguments are not an array");
      invoke(call_.get(), function, list, std::move(reply));
    });
  }

  void loadModule(std::string_view name, Reply reply) override {
    Visit::callBack([&] { invoke(host().attr("load_module"), toStr(name), std::move(reply)); });
  }

  void fetch(FetchRequest request, Reply reply) override {
    Visit::callBack([&] {
      nb::list headers;
      for (const auto& [name, value] : request.headers) headers.append(nb::make_tuple(toStr(name), toStr(value)));
      const nb::object body = request.body ? toBytes(*request.body) : nb::none();
      invoke(host().attr("fetch"), invoke(package().Request, toStr(request.method), toStr(request.url), headers, body),
             std::move(reply));
    });
  }

  void log(std::string_view level, std::string_view text) override {
    Visit::callBack([&] { invoke(host().attr("log"), toStr(level), toStr(text)); });
  }

 private:
  nb::handle host() const { return host_.get(); }

  std::shared_ptr<PyObject> host_;
  /** The one method that is worth looking up only once. */
  std::shared_ptr<PyObject> call_;
};

void answerValue(const Reply& reply, nb::handle value) { reply.value(encode(value, reply.maxValueBytes()).bytes()); }

void answerModule(const Reply& reply, nb::handle source) {
  if (source.is_none()) return reply.module(std::nullopt);
  reply.module(Utf8(source, "a module's source").view());
}

void answerFetch(const Reply& reply, int status, nb::handle statusText, nb::list headers, nb::handle body) {
  FetchResponse response{.status = status, .statusText = Utf8(statusText, "status_text").string()};
  for (const nb::handle header : headers) {
    response.headers.emplace_back(Utf8(header[0], "a header's name").view(), Utf8(header[1], "a header").view());
  }
  if (!body.is_none()) response.body = Utf8(body, "a body that is not bytes").string();
  reply.response(response);
}

/** Leaves out those that cannot cross. */
clone::CloneWriter encodeFields(nb::handle fields, size_t room) {
  const nb::dict kept;
  for (const auto [name, value] : fields.is_none() ? nb::dict() : nb::cast<nb::dict>(fields)) {
    try {
      room -= encode(nb::make_tuple(name, value), room).bytes().size();
      kept[name] = value;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the error matters more than one of its fields.
    }
  }
  return encode(kept, SIZE_MAX);
}

void onRoom(const Reply& reply, nb::handle give) {
  reply.onRoom([give = share(give)] { Visit::callBack([&] { invoke(give.get()); }); });
}

void answerError(const Reply& reply, nb::handle cause, nb::handle name, nb::handle message, nb::handle fields) {
  if (name.is_none()) return reply.fail(share(cause));
  reply.fail(Utf8(name, "name").view(), Utf8(message, "message").view(), share(cause),
             encodeFields(fields, reply.maxValueBytes()).bytes());
}

}  // namespace

std::shared_ptr<core::Host> makeHost(nb::handle host) { return std::make_shared<PythonHost>(host); }

void bindReply(nb::module_& module) {
  nb::class_<Reply>(module, "Reply")
      .def("defer", &Reply::defer)
      .def("has_room", &Reply::hasRoom)
      .def("on_room", onRoom, "give"_a)
      .def("value", answerValue, "value"_a.none())
      .def("module", answerModule, "source"_a.none())
      .def("response", answerFetch, "status"_a, "status_text"_a, "headers"_a, "body"_a.none())
      .def("fail", answerError, "cause"_a, "name"_a = nb::none(), "message"_a = nb::none(), "fields"_a = nb::none());
}

}  // namespace bulkhead::python
