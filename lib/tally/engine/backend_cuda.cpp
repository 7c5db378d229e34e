#include <tally/compile/toolchain.hpp>
#include <tally/engine/backend.hpp>
#include <tally/engine/device.hpp>
#include <tally/error.hpp>

#include <memory>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

namespace tally::engine {
namespace {

void check(cudaError_t status, char const* action) {
  if (status != cudaSuccess)
    throw RunError(std::string("CUDA could not ") + action + ": " + cudaGetErrorString(status));
}

/// The kernels that may start early, of the capture that this thread is making.
thread_local std::optional<std::set<cudaGraphNode_t>> early_kernels;

/// Lets each of those start when the kernel before it says so.
void let_kernels_start_early([[maybe_unused]] cudaGraph_t graph) {
#if CUDART_VERSION >= 13000
  std::size_t count = 0;
  check(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &count), "read a graph");
  std::vector<cudaGraphNode_t> from(count);
  std::vector<cudaGraphNode_t> to(count);
  check(cudaGraphGetEdges(graph, from.data(), to.data(), nullptr, &count), "read a graph");
  cudaGraphEdgeData early{};
  early.from_port = cudaGraphKernelNodePortProgrammatic;
  early.type = cudaGraphDependencyTypeProgrammatic;
  for (std::size_t k = 0; k < count; ++k) {
    cudaGraphNodeType type{};
    check(cudaGraphNodeGetType(from[k], &type), "read a graph");
    if (type != cudaGraphNodeTypeKernel || !early_kernels->contains(to[k])) continue;
    check(cudaGraphRemoveDependencies(graph, &from[k], &to[k], nullptr, 1), "alter a graph");
    check(cudaGraphAddDependencies(graph, &from[k], &to[k], &early, 1), "alter a graph");
  }
#endif
}

std::unique_ptr<CUgraph_st, cudaError_t (*)(cudaGraph_t)> record(
    Space const& space, std::function<void()> const& queue) {
  backend::select(space);
  cudaGraph_t captured = nullptr;
  check(cudaStreamBeginCapture(space.cuda_stream(), cudaStreamCaptureModeThreadLocal),
        "begin a graph");
  try {
    queue();
  } catch (...) {
    cudaStreamEndCapture(space.cuda_stream(), &captured);
    throw;
  }
  check(cudaStreamEndCapture(space.cuda_stream(), &captured), "capture a graph");
  return {captured, cudaGraphDestroy};
}

/// Returns false if the teams must be resident `together`, and cannot.
bool launch(Space const& space, cudaKernelNodeParams const& kernel, bool together) {
  using Launcher = cudaError_t (*)(void const*, dim3, dim3, void**, std::size_t, cudaStream_t);
  cudaError_t const status =
      (together ? Launcher{cudaLaunchCooperativeKernel} : Launcher{cudaLaunchKernel})(
          kernel.func, kernel.gridDim, kernel.blockDim, kernel.kernelParams, kernel.sharedMemBytes,
          space.cuda_stream());
  if (status == cudaSuccess) return true;
  if (!together ||
      (status != cudaErrorCooperativeLaunchTooLarge && status != cudaErrorNotSupported))
    check(status, "launch a sweep");
  cudaGetLastError();
  return false;
}

}  // namespace

void backend::require_device() {
  int count = 0;
  if (cudaError_t const status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    throw InputError(std::string("this build needs an NVIDIA GPU and its driver: ") +
                     cudaGetErrorString(status));
  }
  int capability = 0;
  for (int device = 0; device < count; ++device) {
    int major = 0;
    int minor = 0;
    check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device), "query a GPU");
    check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device), "query a GPU");
    capability = 10 * major + minor;
#ifdef KOKKOS_IMPL_ARCH_NVIDIA_GPU
    if (major != KOKKOS_IMPL_ARCH_NVIDIA_GPU / 10 || capability < KOKKOS_IMPL_ARCH_NVIDIA_GPU)
      continue;
#endif
    return;
  }
  throw InputError("this build's Kokkos is not for this GPU (sm_" + std::to_string(capability) +
                   "): rebuild with one that is");
}

std::string Device::name() const { return kernels::device_name(instance(space())); }

void backend::select(Space const& space) {
  check(cudaSetDevice(space.cuda_device()), "select a GPU");
}

void backend::allow_early_start([[maybe_unused]] Space const& space) {
#if CUDART_VERSION >= 13000
  if (!early_kernels) return;
  cudaStreamCaptureStatus status{};
  cudaGraphNode_t const* last = nullptr;
  std::size_t count = 0;
  check(cudaStreamGetCaptureInfo(space.cuda_stream(), &status, nullptr, nullptr, &last, nullptr,
                                 &count),
        "read a graph");
  early_kernels->insert(last, last + count);
#endif
}

void backend::advise(void* /*data*/, std::size_t /*bytes*/) {}

void backend::forbid_early_start() { early_kernels.reset(); }

int Device::number() const { return instance(space()).cuda_device(); }

std::size_t Device::identity() const {
  cudaUUID_t const uuid = instance(space()).cuda_device_prop().uuid;
  return std::hash<std::string_view>{}({uuid.bytes, sizeof(uuid.bytes)});
}

std::function<void(void*, void const*, Index)> Device::downloader() const {
  backend::select(instance(space()));
  cudaStream_t created = nullptr;
  check(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking), "make a stream");
  std::shared_ptr<CUstream_st> const stream(created, cudaStreamDestroy);
  return [stream, device = instance(space()).cuda_device()](void* to, void const* from,
                                                            Index bytes) {
    check(cudaSetDevice(device), "select a GPU");
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream.get()), "start a copy");
    check(cudaStreamSynchronize(stream.get()), "copy the history");
  };
}

Index Device::free_bytes() const {
  backend::select(instance(space()));
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measure its memory");
  return static_cast<Index>(free);
}

Space backend::second_queue(Space const& space) {
  return Kokkos::Experimental::partition_space(space, std::vector<int>{1})[0];
}

std::function<void()> Device::mark() const {
  backend::select(instance(space()));
  cudaEvent_t created = nullptr;
  check(cudaEventCreateWithFlags(&created, cudaEventDisableTiming), "make an event");
  std::shared_ptr<CUevent_st> const event(created, cudaEventDestroy);
  check(cudaEventRecord(event.get(), instance(space()).cuda_stream()), "record an event");
  return [event] { check(cudaEventSynchronize(event.get()), "run a kernel"); };
}

std::function<void()> Device::capture(std::function<void()> const& queue) const {
  early_kernels.emplace();
  cudaStream_t const stream = instance(space()).cuda_stream();
  auto const graph = record(instance(space()), queue);
  if (early_kernels && instance(space()).cuda_device_prop().major >= 9)
    let_kernels_start_early(graph.get());
  early_kernels.reset();

  cudaGraphExec_t instantiated = nullptr;
  check(cudaGraphInstantiateWithFlags(&instantiated, graph.get(), 0), "instantiate a graph");
  std::shared_ptr<CUgraphExec_st> const ready(instantiated, cudaGraphExecDestroy);
  check(cudaGraphUpload(ready.get(), stream), "upload a graph");
  return [ready, stream] { check(cudaGraphLaunch(ready.get(), stream), "launch a graph"); };
}

// Kokkos has no cooperative launch, so its own is recorded, and then made again as one.
bool Device::launch_together(std::function<void()> const& queue) const {
  auto const graph = record(instance(space()), queue);
  cudaGraphNode_t node = nullptr;
  std::size_t count = 1;
  check(cudaGraphGetNodes(graph.get(), &node, &count), "read a graph");
  cudaKernelNodeParams kernel{};
  check(cudaGraphKernelNodeGetParams(node, &kernel), "read a graph");
  return launch(instance(space()), kernel, true);
}

CompiledSweep Device::load_direct(std::string const& file, std::string const& name) const {
  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  cudaError_t status =
      cudaLibraryLoadFromFile(&library, file.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  if (status == cudaSuccess) status = cudaLibraryGetKernel(&kernel, library, name.c_str());
  if (status != cudaSuccess) {
    cudaGetLastError();
    throw compile::CompileError(std::string("cannot load the compiled kernels: ") +
                                cudaGetErrorString(status));
  }
  return [&space = instance(space()), kernel](std::string const& label,
                                              kernels::Policy const& sizes, void const* closure,
                                              bool together) {
    void* arguments[] = {const_cast<void*>(closure)};
    std::uint64_t event = 0;
    Kokkos::Tools::beginParallelFor(label, Kokkos::Tools::Experimental::device_id(space), &event);
    backend::select(space);
    bool const is_queued =
        launch(space,
               {kernel, dim3(sizes.league), dim3(sizes.lanes, sizes.team_size),
                static_cast<unsigned>(sizes.scratch * sizeof(kernels::Word)), arguments},
               together);
    Kokkos::Tools::endParallelFor(event);
    return is_queued;
  };
}

}  // namespace tally::engine
