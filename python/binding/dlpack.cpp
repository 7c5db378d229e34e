// DLPack's unversioned capsules, which every library gives and takes. A producer that is told no
// stream orders its work before CUDA's default one, and Kokkos's streams wait for that.

#include "binding.hpp"

#include <fmt/core.h>

namespace tally::python {
namespace {

enum Place : std::int32_t { host = 1, cuda = 2, cuda_pinned = 3, cuda_managed = 13 };

/// By DLPack's code for the type.
constexpr std::string_view kinds = "iuf??cb";
constexpr char const* kind_names[] = {"int", "uint", "float", "", "", "complex", "bool"};

/// The layout of DLManagedTensor.
struct Tensor {
  void* data;
  Place place;
  std::int32_t device, rank;
  std::uint8_t code, bits;
  std::uint16_t lanes;
  Index *shape, *strides;
  std::uint64_t offset;
  void* owner;
  void (*release)(Tensor*);
};

constexpr char const* unused = "dltensor";  // A consumer that will release it renames the capsule.

Place own_place() { return engine::Device::is_gpu() ? cuda : host; }

py::capsule lend(Lent const& array) {
  auto* const owner = new Lent(array);
  auto* const tensor = new Tensor{.data = owner->memory.get(),
                                  .place = own_place(),
                                  .device = owner->session->device.number(),
                                  .rank = static_cast<std::int32_t>(owner->shape.size()),
                                  .code = static_cast<std::uint8_t>(kinds.find(owner->kind)),
                                  .bits = static_cast<std::uint8_t>(8 * owner->item_bytes),
                                  .lanes = 1,
                                  .shape = owner->shape.data(),
                                  .owner = owner,
                                  .release = [](Tensor* self) {
                                    delete static_cast<Lent*>(self->owner);
                                    delete self;
                                  }};
  return py::reinterpret_steal<py::capsule>(PyCapsule_New(tensor, unused, [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, unused) == 0) return;
    auto* const untaken = static_cast<Tensor*>(PyCapsule_GetPointer(capsule, unused));
    untaken->release(untaken);
  }));
}

}  // namespace

Borrowed::Borrowed(py::object const& array) : capsule(array.attr("__dlpack__")()) {
  Tensor const& tensor = *capsule.get_pointer<Tensor>();
  data = static_cast<std::byte*>(tensor.data) + tensor.offset;
  if (tensor.code < kinds.size() && kinds[tensor.code] != '?' && tensor.lanes == 1)
    dtype = kinds[tensor.code] == 'b' ? "bool"
                                      : fmt::format("{}{}", kind_names[tensor.code], tensor.bits);
  shape.assign(tensor.shape, tensor.shape + tensor.rank);
  strides = strides_of(shape);
  if (tensor.strides != nullptr) strides.assign(tensor.strides, tensor.strides + tensor.rank);
  is_on_gpu = tensor.place != host && tensor.place != cuda_pinned;
  if (is_on_gpu && !engine::Device::is_gpu())
    throw py::buffer_error("it is on a GPU, and this tally is built for a CPU");
  if (is_on_gpu && ((tensor.place != cuda && tensor.place != cuda_managed) ||
                    tensor.device != session()->device.number()))
    throw py::buffer_error(
        fmt::format("it is not on GPU {}, which tally uses", session()->device.number()));
}

void bind_dlpack(py::module_& module) {
  py::class_<Borrowed>(module, "Borrowed")
      .def(py::init<py::object const&>())
      .def_property_readonly(
          "address", [](Borrowed const& x) { return reinterpret_cast<std::uintptr_t>(x.data); })
      .def_readonly("dtype", &Borrowed::dtype)
      .def_readonly("shape", &Borrowed::shape)
      .def_readonly("strides", &Borrowed::strides)
      .def_readonly("is_on_gpu", &Borrowed::is_on_gpu);
  py::class_<Lent>(module, "Lent")
      .def("__dlpack__", [](Lent const& array, py::kwargs const&) { return lend(array); })
      .def("__dlpack_device__", [](Lent const& array) {
        return std::pair(int{own_place()}, array.session->device.number());
      });
}

}  // namespace tally::python
