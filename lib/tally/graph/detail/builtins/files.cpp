#include <tally/graph/detail/builtins/files.hpp>

#include <tally/graph/detail/builtins/signatures.hpp>
#include <tally/graph/detail/coordinates.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/objects/later.hpp>
#include <tally/unicode.hpp>

#include <algorithm>

namespace tally::graph::detail {
namespace {

/// A number from a file's attributes, which must not reach the source of a kernel.
Array attribute(Context& context, ops::Scalar value) {
  return context.array(context.graph.constant(value, false));
}

/// In the stored type if that holds it exactly, which spares each element a conversion.
Array limit_for(Array const& stored, double limit) {
  Array const wide = attribute(*stored.context, ops::Scalar::of(limit));
  Array const narrow = cast(wide, stored.type());
  return narrow.is(limit) ? narrow : wide;
}

/// The CF conventions: missing values become NaN, and packed ones are unpacked in float64.
Array decode(Array stored, io::Description const& description) {
  io::Encoding const& encoding = description.encoding;
  if (description.storage != storage_of(stored.type()))
    stored.narrow = dtype_of(description.storage);
  if (!encoding.makes_floats()) return stored;
  Context& context = *stored.context;
  Array missing = context.number(false);
  for (ops::Scalar const marker : encoding.missing) {
    if (std::isnan(marker.as<double>())) continue;
    missing = missing | equal(stored, cast(attribute(context, marker), stored.type()));
  }
  if (encoding.valid_min) missing = missing | (stored < limit_for(stored, *encoding.valid_min));
  if (encoding.valid_max) missing = missing | (limit_for(stored, *encoding.valid_max) < stored);

  bool const packed = encoding.scale || encoding.offset;
  Array values = is_float(stored.type()) && !packed ? stored : cast(stored, Type::float64);
  if (encoding.scale) values = values * attribute(context, ops::Scalar::of(*encoding.scale));
  if (encoding.offset) values = values + attribute(context, ops::Scalar::of(*encoding.offset));
  return where(missing, std::numeric_limits<double>::quiet_NaN(), values);
}

std::vector<Value> one_or_more(Value const& value) {
  return value.is<Tuple>() ? value.as<Tuple>()->items() : std::vector{value};
}

Index to_count(Value const& value, std::string_view what) {
  Index const count = to_integer(value, what);
  if (count < 0) refuse("{} must not be negative, unlike {}", what, count);
  return count;
}

/// One name or number, a sequence of them, or a range.
std::vector<io::Column> to_choices(Value const& value, std::string_view what) {
  std::vector<io::Column> choices;
  if (auto const* range = value.as<Range>()) {
    Index const stop = to_integer(range->stop, what), limit = 1 << 20;
    for (Index k = to_integer(range->start, what); range->step > 0 ? k < stop : k > stop;
         k = ops::add(k, range->step)) {
      if (std::ssize(choices) == limit) refuse("{} may list {} numbers at most", what, limit);
      choices.emplace_back(k);
    }
  } else {
    for (Value const& item : one_or_more(value)) {
      Value const own = settled(item);
      choices.push_back(own.is<Text>() ? io::Column(own.as<Text>()->text) : to_integer(own, what));
    }
  }
  return choices;
}

std::set<Index> to_lines(Value const& value, std::string_view what) {
  std::set<Index> lines;
  for (io::Column const& choice : to_choices(value, what)) {
    auto const* const line = std::get_if<Index>(&choice);
    if (line == nullptr || *line < 0) refuse("{} lists lines by their numbers from 0", what);
    lines.insert(*line);
  }
  return lines;
}

std::vector<io::Column> to_columns(Value const& value, std::string_view what) {
  std::vector<io::Column> columns = to_choices(value, what);
  if (columns.empty()) refuse("{} names no column", what);
  return columns;
}

/// The names and meanings are those of pandas and NumPy.
io::TableLayout layout_of(Call const& call) {
  io::TableLayout layout;
  auto const is_false = [&](char const* name) {
    auto const* const given = call[name].is<Array>() ? call.find(name)->value.as<Array>() : nullptr;
    return call.find(name) != nullptr &&
           (!call.has(name) ||
            (given != nullptr && given->type() == Type::boolean && !call.flag(name)));
  };
  auto const is_given = [&](char const* name) {
    return call.has(name) && !(call[name].is<Text>() && call.text(name).text == "infer");
  };
  auto const character = [&](char const* name, std::string_view allowed) -> std::optional<char> {
    if (!call.has(name)) return {};
    std::string const text = call.text(name).text;
    if (text == "\\s+") return ' ';
    if (text.size() != 1 || allowed.find(text[0]) == std::string_view::npos)
      refuse("'{}' of {}() must be one of the characters {}", name, call.name, printable(allowed));
    return text[0];
  };
  if (call["skiprows"].is<Tuple>() || call["skiprows"].is<Range>())
    layout.omitted_lines = call.get("skiprows", to_lines);
  else if (call.has("skiprows"))
    layout.skipped_lines = call.get("skiprows", to_count);
  if (call.has("skipfooter")) layout.footer_lines = call.get("skipfooter", to_count);
  if (is_false("header"))
    layout.header = io::TableLayout::no_header;
  else if (is_given("header"))
    layout.header = call.array("header").type() == Type::boolean ? 0 : call.get("header", to_count);
  if (is_false("comments"))
    layout.comment_mark = "";
  else if (is_given("comments"))
    layout.comment_mark = call.text("comments").text;
  layout.delimiter = character("delimiter", ",;|:/&~^@$ \t");
  layout.decimal_mark = character("decimal", ".,");
  if (call.has("skip_blank_lines")) layout.skips_empty_rows = call.flag("skip_blank_lines");
  for (Value const& given :
       call.has("na_values") ? one_or_more(call["na_values"]) : std::vector<Value>()) {
    Value const mark = settled(given);
    layout.missing_marks.push_back(mark.is<Text>()
                                       ? mark.as<Text>()->text
                                       : ops::to_string(to_constant(mark, "each of 'na_values'")));
  }
  return layout;
}

io::Request request_of(Call const& call, Text const& path) {
  io::Request request{path.text, std::nullopt, call.flag("raw")};
  if (!path.from_command_line) request.path = call.context.program.path.parent_path() / path.text;
  if (call.has("dataset") && call.has("usecols"))
    refuse("{}() takes a column as 'dataset' or in 'usecols', and not both", call.name);
  if (call["dataset"].is<Array>() || call["dataset"].is<Tuple>())
    request.columns = call.get("dataset", to_columns);
  else if (call.has("dataset"))
    request.dataset = call.text("dataset").text;
  if (call.has("usecols")) request.columns = call.get("usecols", to_columns);
  if (call.has("dtype")) request.type = call.type("dtype", Type::float64);
  request.layout = layout_of(call);
  return request;
}

void warn_of(Context& context, std::vector<std::string> const& messages) {
  auto& warnings = context.program.warnings;
  for (std::string const& message : messages)
    if (context.warned_of.insert(message).second)
      warnings.push_back(context.diagnostic(context.place(), "warning", message));
}

std::string label_of(io::Request const& request) {
  return printable(request.dataset.value_or(request.path.filename().string()));
}

Sparse sparse_value(Context const& context, int number) {
  io::SparseMatrix const& matrix = *context.program.matrices[number];
  return {number, {matrix.rows, matrix.columns}};
}

Value lower_load(Call const& call) {
  Context& context = call.context;
  io::Request const request = request_of(call, call.text("path"));
  if (context.loaded.contains(request)) return context.loaded[request];
  if (context.matrices.contains(request)) return sparse_value(context, context.matrices[request]);

  if (auto matrix = context.tables.contains(request.path) ? nullptr : io::read_sparse(request)) {
    context.matrices[request] = static_cast<int>(context.program.matrices.size());
    context.program.matrices.push_back(std::move(matrix));
    return sparse_value(context, context.matrices[request]);
  }
  auto const source = io::open_source(request, &context.tables);
  return context.loaded[request] = read_feed(context, {label_of(request), source}, request.type);
}

Value lower_frames(Call const& call) {
  std::optional<int> axis = 0;
  if (call.has("axis")) {
    axis = static_cast<int>(std::clamp<Index>(call.integer("axis"), INT32_MIN, INT32_MAX));
  } else if (call.find("axis") != nullptr) {
    axis = std::nullopt;
  }
  std::string const join = call.has("join") ? call.text("join").text : "exact";
  if (join != "exact" && join != "override")
    refuse("'join' of frames() is \"exact\" or \"override\"");
  std::vector<io::Request> requests;
  for (Value const& item : one_or_more(call["path"])) {
    Value const path = settled(item);
    if (!path.is<Text>())
      refuse("'path' of frames() must be a string or a list of them, not {}", describe(path));
    requests.emplace_back(request_of(call, *path.as<Text>())).overrides = join == "override";
  }
  if (requests.empty()) refuse("frames() needs at least one file");
  Stream stream{label_of(requests[0]), requests[0].type, io::open_frames(requests, axis)};
  warn_of(call.context, stream.frames->description().warnings);
  note_origins(call.context, stream.frames->description());
  return stream;
}

}  // namespace

Array read_feed(Context& context, Feed feed, std::optional<Type> type, NodeId counter) {
  io::Description const& description = feed.description();
  warn_of(context, description.warnings);
  note_origins(context, description);
  Index const skipped = counter == no_node ? 0 : 1;
  Shape const shape(description.shape.begin() + skipped, description.shape.end());
  check_rank(shape.size());
  Input const input{context.add_input(std::move(feed))};
  NodeId const stored = context.graph.add(input, type_of(description.storage), shape,
                                          std::vector<NodeId>(skipped, counter));
  Array values =
      decode(context.array(stored, {description.axes.begin() + skipped, description.axes.end()}),
             description);
  if (type && is_float(values.type()) && !is_float(*type))
    refuse("the file's values are floats, or may be missing: cast them with {}() to say so",
           name_of(*type));
  if (type == Type::int32 && values.type() == Type::int64)
    context.check((values < INT32_MIN) | (INT32_MAX < values),
                  "a value of the file does not fit int32");
  if (type) values = cast(values, *type);
  if (!description.quantity.empty()) context.quantities[values.id] = description.quantity;
  return values;
}

void add_files(Builtins& table) {
  static std::string const rest =
      "raw=False, dtype=None, usecols=None, header=\"infer\", skiprows=0, skipfooter=None, "
      "delimiter=None, decimal=None, comments=\"infer\", na_values=None, skip_blank_lines=None";
  static std::string const load = "path, dataset=None, *, " + rest;
  static std::string const frames = "path, dataset=None, *, axis=0, join=\"exact\", " + rest;
  table["load"] = {load, lower_load};
  table["frames"] = {frames, lower_frames};
}

}  // namespace tally::graph::detail
