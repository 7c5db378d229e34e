#include "binding.hpp"

#include <tally/compile/toolchain.hpp>
#include <tally/error.hpp>

namespace tally::python {
namespace {

std::shared_ptr<Session> held_session;  // NOLINT(*-non-const-global-variables)

/// The package's `_errors` decides on the class.
void translate(std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
  auto const raise = [](std::string const& kind, std::exception const& error) {
    py::object const own =
        py::module_::import("tally._errors").attr("make")(kind, py::bytes(error.what()));
    PyErr_SetObject(py::type::of(own).ptr(), own.ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (CheckError const& error) {
    raise(error.exception.empty() ? "CheckError" : error.exception, error);
  } catch (DeckError const& error) {
    raise("Unsupported", error);
  } catch (InputError const& error) {
    raise("InputError", error);
  }
}

}  // namespace

std::shared_ptr<Session> session() {
  if (!held_session) held_session = std::make_shared<Session>();
  return held_session;
}

void heed_signals() {
  py::gil_scoped_acquire const lock;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace tally::python

PYBIND11_MODULE(_core, module) {
  using namespace tally;
  using namespace tally::python;
  py::register_local_exception_translator(translate);
  module.attr("version") = compile::this_build().version;
  module.attr("backend") = engine::Device::backend();
  module.attr("is_gpu") = engine::Device::is_gpu();
  module.def("free_bytes", [] { return session()->device.free_bytes(); });
  module.def("leave", [] { held_session.reset(); });
  py::enum_<compile::EngineChoice>(module, "Engine")
      .value("auto", compile::EngineChoice::automatic)
      .value("interpreted", compile::EngineChoice::interpreted)
      .value("compiled", compile::EngineChoice::compiled);
  bind_decks(module);
  bind_dlpack(module);
  bind_functions(module);
}
