#include <tally/io/detail/stack.hpp>

#include <tally/io/detail/conventions.hpp>
#include <tally/io/detail/errors.hpp>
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
  sort_naturally(names);
  return names;
}

std::vector<std::optional<std::string>> match_datasets(Container const& container,
                                                       std::optional<std::string> const& name) {
  if (!name || !is_pattern(*name)) return {name};
  std::vector<std::string> names = container.match(*name);
  if (names.empty()) fail("no dataset matches '{}'; `tally show` lists the file's datasets", *name);
  sort_naturally(names);
  return {names.begin(), names.end()};
}

/// Drops the coordinate where the two do not count from the same origin in the same units.
void append(Axis& whole, std::optional<Axis> next) {
  auto const agree = [&](char const* name) {
    auto const of = [&](Axis const& axis) {
      return axis.attributes.contains(name) ? axis.attributes.at(name) : "";
    };
    return of(whole) == of(*next);
  };
  if (!whole.coordinate || !next || !next->coordinate || !agree("units") || !agree("calendar")) {
    whole = {whole.name};
    return;
  }
  Array& values = *whole.coordinate;
  Array& more = *next->coordinate;
  if (values.storage != more.storage) {
    if (values.storage != Storage::float64) values = Array::of(values_of<double>(values));
    more = Array::of(values_of<double>(more));
  }
  values.shape[0] += more.shape[0];
  values.bytes.insert(values.bytes.end(), more.bytes.begin(), more.bytes.end());
}

class StackBuilder {
 public:
  explicit StackBuilder(Stack& stack) : stack_(stack), whole_(stack.description) {}

  void add(Part part, Reader const& reader) {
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

    if (files_.insert(part.path).second) whole_.files.push_back(part.path);
    for (fs::path const& file : found.files)
      if (files_.insert(file).second) whole_.files.push_back(file);
    if (decoded_storage(found) == Storage::float64) decoded_ = Storage::float64;
    part.description = {found.storage, found.shape, found.encoding};
    part.first = whole_.shape[0];
    whole_.shape[0] += part.count;
    check_shape(whole_.shape);
    if (part.count > 0) stack_.parts.push_back(std::move(part));
  }

  void finish() {
    whole_.axes[0] = share(std::move(frame_axis_));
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
    whole_.axes = {nullptr};
    for (int i = 0; i < static_cast<int>(rank_); ++i) {
      if (i == stack_.axis)
        frame_axis_ = reader.axis(i);
      else
        whole_.axes.push_back(share(reader.axis(i)));
    }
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
    if (found.storage != whole_.storage) {
      fail("its frames are {}, but they are {} in {}", name_of(found.storage),
           name_of(whole_.storage), first_);
    }
    stack_.decodes = stack_.decodes || found.encoding != whole_.encoding;
    if (frame_axis_ && stack_.axis) append(*frame_axis_, reader.axis(*stack_.axis));
  }

  Stack& stack_;
  Description& whole_;
  std::string first_;
  std::size_t rank_ = 0;
  std::optional<Axis> frame_axis_;
  std::set<fs::path> files_;
  Storage decoded_ = Storage::float32;
};

}  // namespace

Stack::Stack(Request const& request, std::optional<int> frame_axis)
    : axis(frame_axis), raw(request.raw) {
  StackBuilder builder(*this);
  auto const paths = about(request.path.string(), [&] { return match_files(request.path); });
  for (std::string const& path : paths) {
    auto const container = about(path, [&] { return open_container(path); });
    auto const names = about(path, [&] { return match_datasets(*container, request.dataset); });
    for (auto const& name : names) {
      auto const reader = about(path, [&] { return container->open(name, raw); });
      about(subject_of(path, name), [&] { builder.add({path, name}, *reader); });
    }
  }
  builder.finish();
}

std::unique_ptr<Reader> Stack::open(Part const& part) const {
  auto reader = about(part.path.string(), [&] {
    auto opened = open_container(part.path)->open(part.dataset, raw);
    Description const& now = opened->description;
    Description const& then = part.description;
    if (now.storage != then.storage || now.shape != then.shape || now.encoding != then.encoding)
      fail("the file has changed since the run began");
    return opened;
  });
  return decodes ? decode(std::move(reader), description.storage) : std::move(reader);
}

}  // namespace tally::io::detail
