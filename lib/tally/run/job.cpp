#include <tally/run/job.hpp>

#include <tally/compile/cache.hpp>
#include <tally/compile/source.hpp>
#include <tally/error.hpp>

namespace tally::run {

Job::Job(engine::Device& device, graph::Program const& program, compile::Request request,
         ranks::Communicator const& communicator, Addresses const& externals) {
  request.rank.index = communicator.rank();
  request.rank.count = communicator.size();
  Index fewest = -device.processors();
  communicator.maximum({&fewest, 1});
  engine::Company const company{communicator, static_cast<int>(-fewest)};
  auto const start = [&](std::filesystem::path const& library) {
    engine::Region const region("tally::set_up");
    run_.emplace(device, plan_, library, company, externals);
  };

  auto const make_plan = [&] {
    engine::Region const region("tally::plan");
    communicator.together([&] { plan_ = compile::plan_for(program, request); });
    size_histories(device, plan_, request.history_bytes, communicator);
    communicator.together([&] { require_memory(device, plan_); });
  };

  make_plan();
  if (!plan_.options.interpreted) {
    std::string const failure = start_compiled(start, communicator);
    if (failure.empty()) return;
    communicator.together([&] {
      if (request.resumes) {
        throw InputError(failure +
                         "; the checkpoint is the compiled engine's, so name a compiler in "
                         "TALLY_CXX, or leave out --resume to start again");
      }
      if (request.engine == compile::EngineChoice::compiled)
        throw InputError(failure + "; --engine interpreted needs none");
    });
    warnings_.push_back(failure + "; interpreting instead");
    run_.reset();
    request.engine = compile::EngineChoice::interpreted;
    make_plan();
  }
  communicator.together([&] { start({}); });
}

std::string Job::start_compiled(std::function<void(std::filesystem::path const&)> const& start,
                                ranks::Communicator const& communicator) {
  engine::Region const region("tally::compile");
  std::string failure;
  // The first rank goes first, so that those that share its cache need not compile.
  for (bool const first : {true, false}) {
    communicator.together([&] {
      if (communicator.is_first() != first) return;
      try {
        compile::CachedLibrary const library(compile::generate_source(plan_));
        if (!library.complaint.empty())
          warnings_.push_back("the kernels are not cached, because " + library.complaint);
        start(library.path);
      } catch (compile::CompileError const& error) {
        failure = error.what();
      }
    });
  }
  Index culprit = failure.empty() ? -1 : communicator.rank();
  communicator.maximum({&culprit, 1});
  return culprit < 0 ? "" : communicator.broadcast(failure, static_cast<int>(culprit));
}

}  // namespace tally::run
