#include "binding.hpp"

#include <tally/graph/function.hpp>
#include <tally/run/repeater.hpp>

namespace tally::python {
namespace {

/// The calls over which the time to compile is spread.
constexpr int expected_calls = 2000;

/// A function, planned for one kind of call.
struct Variant {
  Variant(graph::FunctionCall const& call, compile::EngineChoice engine)
      : function(graph::lower_function(call)),
        owner(session()),
        repeater(owner->device, function.program, {.engine = engine, .runs = expected_calls}) {}

  /// The floats are the last external array.
  void run(std::vector<py::object> const& arrays, std::vector<double> reals) {
    std::vector<run::Repeater::Array> externals;
    for (py::object const& array : arrays) {
      if (py::isinstance<Borrowed>(array)) {
        auto const& borrowed = array.cast<Borrowed const&>();
        externals.push_back({borrowed.data, borrowed.is_on_gpu});
      } else {
        externals.push_back({static_cast<std::byte*>(py::buffer(array).request().ptr), false});
      }
    }
    externals.push_back({reinterpret_cast<std::byte*>(reals.data()), false});
    py::gil_scoped_release const unlock;
    repeater.run(externals, heed_signals);
  }

  /// The shape and type in memory of each, then what the caller gets.
  auto saves() const {
    std::vector<std::tuple<Shape, std::string, std::string, bool>> all;
    for (graph::Saved const& save : function.saves) {
      graph::Node const& node = function.program.graph[function.program.saves[all.size()].value];
      all.emplace_back(node.shape, name_of(node.type), save.dtype, save.is_array);
    }
    return all;
  }

  graph::Function function;
  std::shared_ptr<Session> owner;
  run::Repeater repeater;
};

}  // namespace

void bind_functions(py::module_& module) {
  using Text = std::string;
  py::class_<graph::Unit>(module, "Unit").def(py::init<Text, int, Text, Text>());
  py::class_<graph::GivenArray>(module, "GivenArray")
      .def(py::init<Text, Shape, std::vector<Index>, bool, bool, std::vector<int>>());
  py::class_<graph::FunctionCall>(module, "Call")
      .def(py::init<std::vector<graph::Unit>, std::vector<graph::GivenArray>, std::vector<double>,
                    Text, Index, Index, bool>());
  py::class_<Variant>(module, "Variant")
      .def(py::init<graph::FunctionCall const&, compile::EngineChoice>())
      .def_property_readonly("result", [](Variant const& x) { return x.function.result; })
      .def_property_readonly("saves", &Variant::saves)
      .def_property_readonly("bytes", [](Variant const& x) { return x.repeater.bytes(); })
      .def("holds_for",
           [](Variant const& x, std::vector<double> const& reals) {
             return x.function.holds_for(reals);
           })
      .def("explain",
           [](Variant const& x) {
             return plan::explain(x.repeater.plan()) +
                    "Engine: " + compile::engine_name(x.repeater.plan());
           })
      .def("run", &Variant::run)
      .def_property_readonly("warnings", [](Variant const& x) { return x.repeater.warnings(); })
      .def("release", [](Variant& x) { x.repeater.release(); })
      .def("download",
           [](Variant& x, std::size_t save, py::buffer const& to) {
             x.repeater.download(save, to.request(true).ptr);
           })
      .def("lend", [](Variant& x, std::size_t save, Shape const& shape, char kind, int item_bytes) {
        return Lent{x.owner, x.repeater.copy(save), shape, kind, item_bytes};
      });
}

}  // namespace tally::python
