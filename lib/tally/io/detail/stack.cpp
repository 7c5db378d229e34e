#include <tally/io/detail/stack.hpp>

#include <tally/io/calendar.hpp>
#include <tally/io/detail/conventions.hpp>
#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/joined_labels.hpp>
#include <tally/io/detail/natural_order.hpp>
#include <tally/io/detail/text.hpp>

#include <glob.h>

#include <set>

namespace tally::io::detail {
namespace {

namespace fs = std::filesystem;

/// The leading folders that exist are taken literally: the deck's own may have a `[` in its name.
std::string glob_pattern(fs::path const& path) {
  fs::path literal;
  fs::path pattern;
  std::error_code error;
  for (fs::path const& part : path) {
    literal /= part;
    bool const exists = fs::exists(literal, error);
    std::string escaped;
    for (char const c : part.string()) {
      if (c == '\\' || (exists && is_pattern({&c, 1}))) escaped += '\\';
      escaped += c;
    }
    pattern /= escaped;
  }
  return pattern.string();
}

std::vector<std::string> match_files(fs::path const& path) {
  std::error_code error;
  if (!is_pattern(path.native()) || fs::exists(path, error)) return {path.string()};
  glob_t found{};
  std::vector<std::string> names;
  if (::glob(glob_pattern(path).c_str(), GLOB_NOSORT, nullptr, &found) == 0)
    names.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  if (names.empty()) fail("no file matches this pattern");
  return names;
}

std::vector<std::string> match_datasets(Container const& container, std::string const& pattern) {
  std::vector<std::string> names = container.match(pattern);
  if (names.empty())
    fail("no dataset matches '{}'; `tally show` lists the file's datasets", pattern);
  return names;
}

std::vector<std::string> in_order(std::vector<std::string> names,
                                  std::vector<std::string>& warnings) {
  if (!sort_naturally(names)) {
    warnings.push_back(
        "the numbers in these names are taken for decimals, and may be pairs of counters: " +
        join(names) + "; to choose the order, give frames() a list of files");
  }
  return names;
}

class StackBuilder {
 public:
  explicit StackBuilder(Stack& stack) : stack_(stack), whole_(stack.description) {}

  void add(Part part, Request const& request, Container const& file, Reader const& reader) {
    Description const& found = reader.description;
    bool const is_first = whole_.shape.empty();
    if (is_first) resolve_axis(found.shape);
    Shape frame = found.shape;
    part.count = 1;
    if (stack_.axis && *stack_.axis < std::ssize(frame)) {
      part.count = frame[*stack_.axis];
      frame.erase(frame.begin() + *stack_.axis);
    }
    if (is_first)
      start(part, reader, frame);
    else
      extend(reader, frame);
    std::string const subject = subject_of(part.path, part.dataset);
    labels_.add(request, file, reader, stack_.axis);
    for (std::string const& warning : found.warnings)
      if (warned_.insert(warning).second)
        whole_.warnings.push_back(fmt::format("{}: {}", subject, warning));

    if (files_.insert(part.path).second) whole_.files.push_back(part.path);
    for (fs::path const& other : found.files)
      if (files_.insert(other).second) whole_.files.push_back(other);
    if (decoded_storage(found) == Storage::float64) decoded_ = Storage::float64;
    part.description = {found.storage, found.shape, found.encoding};
    part.first = whole_.shape[0];
    whole_.shape[0] += part.count;
    check_shape(whole_.shape);
    if (part.count > 0) stack_.parts.push_back(std::move(part));
  }

  void finish() {
    labels_.describe(whole_);
    for (std::string& warning : whole_.warnings) warning = printable(warning);
    if (!stack_.decodes) return;
    whole_.storage = decoded_;
    whole_.encoding = {};
  }

 private:
  void resolve_axis(Shape const& shape) {
    if (!stack_.axis) return;
    int& axis = *stack_.axis;
    auto const rank = static_cast<int>(shape.size());
    if (axis < -rank || axis >= rank)
      fail("frames cannot run along axis {} of an array of shape {}", axis, to_string(shape));
    if (axis < 0) axis += rank;
  }

  void start(Part const& part, Reader const& reader, Shape const& frame) {
    first_ = subject_of(part.path, part.dataset);
    rank_ = reader.description.shape.size();
    whole_.storage = reader.description.storage;
    whole_.encoding = reader.description.encoding;
    whole_.shape = frame;
    whole_.shape.insert(whole_.shape.begin(), 0);
  }

  void extend(Reader const& reader, Shape const& frame) {
    Description const& found = reader.description;
    Shape const expected(whole_.shape.begin() + 1, whole_.shape.end());
    if (found.shape.size() != rank_)
      fail("it has {} axes, but there are {} in {}", found.shape.size(), rank_, first_);
    if (frame != expected) {
      fail("its frames have the shape {}, but they have {} in {}", to_string(frame),
           to_string(expected), first_);
    }
    bool const is_alike = found.storage == whole_.storage;
    if (!is_alike && !(stack_.request.type && is_float(*stack_.request.type))) {
      fail("its frames are {}, but they are {} in {}; pass dtype=float64 to join them",
           name_of(found.storage), name_of(whole_.storage), first_);
    }
    stack_.decodes = stack_.decodes || !is_alike || found.encoding != whole_.encoding;
  }

  Stack& stack_;
  Description& whole_;
  std::string first_;
  std::size_t rank_ = 0;
  JoinedLabels labels_{stack_.request.overrides};
  std::set<std::string> warned_;
  std::set<fs::path> files_;
  Storage decoded_ = Storage::float32;
};

}  // namespace

Stack::Stack(std::vector<Request> const& requests, std::optional<int> frame_axis)
    : axis(frame_axis), request(requests.at(0)) {
  StackBuilder builder(*this);
  auto& warnings = description.warnings;
  std::vector<std::string> dated;
  for (Request const& pattern : requests) {
    auto const paths =
        in_order(about(pattern.path.string(), [&] { return match_files(pattern.path); }), warnings);
    if (differ_in_unsortable_dates(paths)) dated = paths;
    for (std::string const& path : paths) {
      Request own = pattern;
      own.path = path;
      std::string const stamp = stamp_of(path);
      auto const container = about(path, [&] { return open_container(own); });
      std::vector<std::optional<std::string>> names{pattern.dataset};
      if (pattern.dataset && is_pattern(*pattern.dataset)) {
        auto const matched = in_order(
            about(path, [&] { return match_datasets(*container, *pattern.dataset); }), warnings);
        names.assign(matched.begin(), matched.end());
      }
      for (auto const& name : names) {
        own.dataset = name;
        auto reader = about(path, [&] { return container->open(own); });
        about(subject_of(path, name), [&] {
          Part part{.path = path, .dataset = name, .stamps = stamps_of(*reader, {path, stamp})};
          builder.add(std::move(part), own, *container, *interpret(std::move(reader), own));
        });
      }
    }
  }
  builder.finish();
  // Frames that have times show for themselves whether they are in order.
  if (auto const& along = description.axes[0];
      !dated.empty() && !(along && along->coordinate && is_time(*along))) {
    warnings.push_back(printable("the dates in these names do not set their order, which is " +
                                 join(dated) + "; to choose it, give frames() a list of files"));
  }
}

Part const& Stack::part_with(Index frame) const {
  return std::ranges::upper_bound(parts, frame, {}, &Part::first)[-1];
}

std::unique_ptr<Reader> Stack::open(Part const& part) const {
  Request own = request;
  std::tie(own.path, own.dataset) = std::tie(part.path, part.dataset);
  auto reader = about(part.path.string(), [&] {
    auto opened = interpret(open_container(own)->open(own), own);
    Description const& now = opened->description;
    Description const& then = part.description;
    bool const has_grown =
        part.stamps.empty() && std::ranges::equal(now.shape, then.shape, std::greater_equal());
    if (now.storage != then.storage || (now.shape != then.shape && !has_grown) ||
        now.encoding != then.encoding)
      fail("the file has changed since the run began");
    return watch(std::move(opened), part.stamps);
  });
  return decodes ? decode(std::move(reader), description.storage) : std::move(reader);
}

}  // namespace tally::io::detail
