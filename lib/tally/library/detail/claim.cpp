#include <tally/library/detail/claim.hpp>

#include <tally/io/destination.hpp>
#include <tally/io/results.hpp>
#include <tally/library/detail/describe.hpp>
#include <tally/ranks/world.hpp>

#include <fmt/core.h>

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

namespace tally::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view before_rank = "rank ", nameless = "unnamed";

fs::file_time_type const program_start = fs::file_time_type::clock::now();

/// The same for all the ranks that one launcher has started, and for no others. Of each pair of
/// variables, the first shows which launcher that is, and the second tells more of its jobs apart.
std::string name_of_job() {
  for (auto const& [first, second] :
       {std::pair("PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"),
        std::pair("PALS_APID", "PBS_JOBID"), std::pair("SLURM_STEP_ID", "SLURM_JOB_ID")}) {
    char const *const name = std::getenv(first), *const more = std::getenv(second);
    if (name == nullptr) continue;
    std::string const both = fmt::format("{} {}", name, more == nullptr ? "" : more);
    return fmt::format("{:08x}", static_cast<std::uint32_t>(std::hash<std::string>{}(both)));
  }
  return std::string(nameless);
}

}  // namespace

Claim::Claim(fs::path const& path)
    : path_(path), rank_(ranks::rank_among_copies()), job_(name_of_job()) {
  if (!rank_) return;
  hold(io::Destination(path).file());
  try {
    check_writer();
  } catch (...) {
    ::unlink(held_.c_str());
    throw;
  }
}

Claim::~Claim() {
  if (!held_.empty()) ::unlink(held_.c_str());
}

std::string Claim::signature() const {
  return rank_ ? fmt::format("{}{} of job {}", before_rank, *rank_, job_) : "";
}

// It is named like the output's temporaries, so that a later run removes one that a kill has left.
void Claim::hold(fs::path const& file) {
  fs::path const name =
      file.parent_path() /
      fmt::format(".{}.tally-job-{}.tmp", file.filename().string().substr(0, 128), job_);
  if (!is_of_this_job(name)) ::unlink(name.c_str());
  int const descriptor = ::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor >= 0) {
    ::close(descriptor);
    held_ = name;
  } else if (errno == EEXIST) {
    refuse_for("another rank of this job is writing");
  }  // Otherwise writing will fail too, and say why.
}

void Claim::check_writer() const {
  if (!io::is_output(path_) || !is_of_this_job(path_)) return;
  std::string const earlier = io::read_results(path_, 0).writer;
  if (!earlier.starts_with(before_rank) || !earlier.ends_with(" of job " + job_)) return;
  if (int const writer = std::atoi(&earlier[before_rank.size()]); writer != rank_)
    refuse_for(fmt::format("rank {} of this job has written", writer));
}

// Where jobs have no names, only the time tells this one from those before it.
bool Claim::is_of_this_job(fs::path const& file) const {
  std::error_code absent;
  return job_ != nameless || fs::last_write_time(file, absent) >= program_start || absent;
}

void Claim::refuse_for(std::string const& rival) const {
  refuse(
      "write", rival, " ", path_.string(), ", and rank ", rank_.value_or(0),
      " would replace it. For one file of all ranks' results, give the Workspace and the History "
      "a tally::Communicator; otherwise write on one rank only, or to a path for each");
}

}  // namespace tally::detail
