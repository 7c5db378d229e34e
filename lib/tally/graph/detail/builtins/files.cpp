#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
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
  if (encoding == io::Encoding{}) return stored;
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

io::Request request_of(Call const& call) {
  Text const path = call.text("path");
  io::Request request{path.text, std::nullopt, call.flag("raw")};
  if (!path.from_command_line) request.path = call.context.program.path.parent_path() / path.text;
  if (call.has("dataset")) request.dataset = call.text("dataset").text;
  return request;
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
  io::Request const request = request_of(call);
  std::string const key = fmt::format("file {} {}{}{}", request.raw, request.path.string(), '\0',
                                      request.dataset.value_or(""));
  if (context.inputs.contains(key)) return context.inputs[key];
  if (context.matrices.contains(key)) return sparse_value(context, context.matrices[key]);

  if (auto matrix = io::read_sparse(request)) {
    context.matrices[key] = static_cast<int>(context.program.matrices.size());
    context.program.matrices.push_back(std::move(matrix));
    return sparse_value(context, context.matrices[key]);
  }
  auto const source = io::open_source(request);
  io::Description const& description = source->description();
  check_rank(description.shape.size());
  Input const input{context.add_input({label_of(request), source})};
  NodeId const stored = context.graph.add(input, type_of(description.storage), description.shape);
  return context.inputs[key] = decode(context.array(stored, description.axes), description);
}

Value lower_frames(Call const& call) {
  Stream stream{request_of(call), 0};
  if (call.has("axis")) {
    stream.axis = static_cast<int>(std::clamp<Index>(call.integer("axis"), INT32_MIN, INT32_MAX));
  } else if (call.find("axis") != nullptr) {
    stream.axis = std::nullopt;
  }
  stream.frames = io::open_frames(stream.request, stream.axis);
  return stream;
}

}  // namespace

Array current_frame(Context& context, Stream const& stream) {
  // A reader keeps its place, so no two feeds share one.
  auto const& inputs = context.program.inputs;
  bool const taken = std::any_of(inputs.begin(), inputs.end(),
                                 [&](Feed const& feed) { return feed.frames == stream.frames; });
  auto const frames = taken ? io::open_frames(stream.request, stream.axis) : stream.frames;
  Input const input{context.add_input({label_of(stream.request), nullptr, frames})};
  context.nest.loop().frames.push_back(input.input);

  io::Description const& description = frames->description();
  Shape const shape(description.shape.begin() + 1, description.shape.end());
  check_rank(shape.size());
  Labels labels = description.axes;
  if (!labels.empty()) labels.erase(labels.begin());
  NodeId const stored =
      context.graph.add(input, type_of(description.storage), shape, {context.nest.counter().id});
  return decode(context.array(stored, labels), description);
}

void add_files(Builtins& table) {
  table["load"] = {"path, dataset=None, *, raw=False", lower_load};
  table["frames"] = {"path, dataset=None, *, axis=0, raw=False", lower_frames};
}

}  // namespace tally::graph::detail
