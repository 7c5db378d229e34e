// Each kind of sweep has a file of its own, since each takes long to compile.

#include <tally/engine/gpu_interpreter/interpreter.hpp>

namespace tally::engine::gpu {

void interpret_across(void const* space, std::string const& label, kernels::Launch const& launch,
                      Script const& script) {
  kernels::sweep<Interpreter<true>>(instance(space), label, launch, script);
}

}  // namespace tally::engine::gpu
