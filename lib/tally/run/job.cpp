#include <tally/run/job.hpp>

#include <tally/error.hpp>

namespace tally::run {

Job::Job(graph::Program const& program, compile::Request const& request,
         ranks::Communicator const& communicator)
    : request_(request), communicator_(communicator), program_(program) {
  request_.rank.index = communicator.rank();
  request_.rank.count = communicator.size();
  Index threads = request_.threads;  // All must choose alike.
  communicator.maximum({&threads, 1});
  request_.threads = static_cast<int>(threads);
  engine::Region const region("tally::plan");
  communicator.together([&] {
    compile::Toolchain const settings;  // Bad ones are an error, whichever engine is chosen.
    choice_ = compile::choose(program, request_);
    // The first rank goes first, so that those that share its cache need not compile.
    if (!choice_.plan.options.interpreted && communicator.is_first())
      compilation_.emplace(choice_.plan);
  });
}

void Job::start(engine::Device& device, Addresses const& externals,
                std::function<void(int)> const& on_wait) {
  Index fewest = -device.processors();
  communicator_.maximum({&fewest, 1});
  engine::Company const company{communicator_, static_cast<int>(-fewest)};
  auto const set_up = [&](plan::Plan const& plan) {
    engine::Region const region("tally::set_up");
    run_.emplace(device, plan, plan.options.interpreted ? nullptr : &*compilation_, company,
                 externals);
  };
  auto const interpret = [&](plan::Plan& plan) { communicator_.together([&] { set_up(plan); }); };
  auto const has_room = [&](plan::Plan& plan) {
    try {
      fit_to(device, plan);
      return true;
    } catch (InputError const&) {
      return false;  // The compiled plan may need less.
    }
  };

  warnings_.clear();
  Index is_hopeless = compilation_ && compilation_->is_hopeless() ? 1 : 0;
  communicator_.maximum({&is_hopeless, 1});
  if (choice_.trial && !run_ && (is_hopeless == 0 || request_.resumes) &&
      has_room(choice_.trial->plan)) {
    interpret(choice_.trial->plan);
    return run_->put_on(*choice_.trial);
  }
  run_.reset();
  if (!choice_.plan.options.interpreted) {
    fit_to(device, choice_.plan);
    std::string const failure = start_compiled([&] { set_up(choice_.plan); }, on_wait);
    compilation_.reset();
    if (failure.empty()) return;
    communicator_.together([&] {
      if (request_.resumes && !choice_.trial) {
        throw InputError(failure +
                         "; the checkpoint is the compiled engine's, so name a compiler in "
                         "TALLY_CXX, or leave out --resume to start again");
      }
      if (request_.engine == compile::EngineChoice::compiled)
        throw InputError(failure + "; --engine interpreted needs none");
    });
    warnings_.push_back(failure + "; interpreting instead");
    run_.reset();
    request_.engine = compile::EngineChoice::interpreted;
    communicator_.together([&] { choice_ = compile::choose(program_, request_); });
  }
  fit_to(device, choice_.plan);
  interpret(choice_.plan);
}

void Job::fit_to(engine::Device const& device, plan::Plan& plan) const {
  size_histories(device, plan, request_.history_bytes, communicator_);
  communicator_.together([&] { require_memory(device, plan); });
}

std::string Job::start_compiled(std::function<void()> const& set_up,
                                std::function<void(int)> const& on_wait) {
  engine::Region const region("tally::compile");
  std::string failure;
  for (bool const first : {true, false}) {
    communicator_.together([&] {
      if (communicator_.is_first() != first) return;
      if (!compilation_) compilation_.emplace(choice_.plan);
      if (compilation_->missing() > 0) on_wait(compilation_->missing());
      if (!compilation_->complaint().empty())
        warnings_.push_back("the kernels are not cached: " + compilation_->complaint());
      try {
        set_up();
      } catch (compile::CompileError const& error) {
        failure = error.what();
      }
    });
  }
  Index culprit = failure.empty() ? -1 : communicator_.rank();
  communicator_.maximum({&culprit, 1});
  return culprit < 0 ? "" : communicator_.broadcast(failure, static_cast<int>(culprit));
}

}  // namespace tally::run
