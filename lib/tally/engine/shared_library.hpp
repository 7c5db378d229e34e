#pragma once

#include <tally/compile/toolchain.hpp>

#include <dlfcn.h>

namespace tally::engine {

/// The library stays loaded: Kokkos and CUDA keep pointers into it until the program ends.
template <class Function>
Function* load_function(std::string const& file, std::string const& name) {
  void* const library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const symbol = library == nullptr ? nullptr : dlsym(library, name.c_str());
  if (symbol == nullptr)
    throw compile::CompileError(std::string("cannot load the compiled kernels: ") + dlerror());
  return reinterpret_cast<Function*>(symbol);
}

}  // namespace tally::engine
