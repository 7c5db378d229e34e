#pragma once

#include <tally/compile/choice.hpp>
#include <tally/engine/device.hpp>

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace tally::python {

namespace py = pybind11;

/// Kokkos starts when it is first needed, and ends once Python and every array have let go of it.
struct Session {
  engine::Runtime runtime;
  engine::Device device;
};

std::shared_ptr<Session> session();

/// For a thread that has let go of Python's lock. Throws what a signal's handler raises.
void heed_signals();

/// Another library's array, through DLPack. It has the array for as long as it lives.
struct Borrowed {
  explicit Borrowed(py::object const& array);

  py::capsule capsule;
  std::byte* data;
  std::string dtype;  ///< NumPy's name, or nothing if it has none.
  Shape shape;
  std::vector<Index> strides;  ///< In elements.
  bool is_on_gpu;
};

/// An array in the device's memory, which another library can take through DLPack.
struct Lent {
  std::shared_ptr<Session> session;
  engine::Memory memory;
  Shape shape;
  char kind;  ///< As in NumPy.
  int item_bytes;
};

// Each is in the file of its name.
void bind_decks(py::module_& module);
void bind_dlpack(py::module_& module);
void bind_functions(py::module_& module);

}  // namespace tally::python
