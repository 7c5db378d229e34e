#include "binding.hpp"

#include <tally/run/job.hpp>
#include <tally/run/provenance.hpp>

namespace tally::python {
namespace {

struct Outcome {
  io::Results results;
  std::vector<std::filesystem::path> inputs;
  std::vector<std::string> warnings;
};

Outcome run_deck(std::string const& deck, graph::Overrides const& parameters,
                 compile::EngineChoice engine, bool reproducible) {
  graph::Program const program = graph::lower_file(deck, parameters);
  auto const owner = session();
  py::gil_scoped_release const unlock;
  run::Job job(program, {.engine = engine, .reproducible = reproducible}, {});
  do {
    job.start(owner->device);
    while (job.run().step()) heed_signals();
  } while (job.run().has_failed_trial());

  Outcome outcome{job.run().take_results(), run::input_files(program), program.warnings};
  outcome.inputs.push_back(program.path);
  for (std::filesystem::path& input : outcome.inputs) input = absolute(input);
  outcome.warnings.insert(outcome.warnings.end(), job.warnings().begin(), job.warnings().end());
  if (auto const fault = job.run().first_fault()) outcome.warnings.push_back(*fault);
  return outcome;
}

}  // namespace

void bind_decks(py::module_& module) {
  py::class_<io::Result>(module, "Result", py::buffer_protocol())
      .def_readonly("name", &io::Result::name)
      .def_property_readonly("dtype", [](io::Result const& x) { return name_of(x.array.storage); })
      .def_property_readonly("shape", [](io::Result const& x) { return x.array.shape; })
      .def_buffer([](io::Result const& x) {
        auto const* const bytes = reinterpret_cast<std::uint8_t const*>(x.array.bytes.data());
        return py::buffer_info(bytes, std::ssize(x.array.bytes));
      });
  py::class_<Outcome>(module, "Outcome")
      .def(py::init(&run_deck))
      .def_readonly("warnings", &Outcome::warnings)
      .def_property_readonly("status", [](Outcome const& x) { return x.results.status; })
      .def_property_readonly(
          "results", [](Outcome const& x) -> auto const& { return x.results.results; })
      .def("write", [](Outcome const& x, std::string const& path, bool force) {
        io::check_output(path, x.inputs, force, 0);
        io::write_results(path, x.results);
      });
}

}  // namespace tally::python
