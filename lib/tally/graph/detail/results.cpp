#include <tally/graph/detail/results.hpp>

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/expressions/ufuncs.hpp>
#include <tally/graph/detail/objects/instances.hpp>
#include <tally/graph/detail/objects/lists.hpp>
#include <tally/graph/detail/objects/ragged.hpp>
#include <tally/graph/detail/objects/structure.hpp>
#include <tally/graph/detail/python/python.hpp>
#include <tally/graph/detail/statements/variables.hpp>
#include <tally/io/json.hpp>

#include <algorithm>

namespace tally::graph::detail {
namespace {

class ResultWriter {
 public:
  ResultWriter(Context& context, Shared const& shared, Function& function)
      : context_(context), memory_(*context.memory), shared_(shared), function_(function) {}

  std::string write_all(Value const& result) {
    for (int const cell : memory_.cells_in(result)) ++uses_[cell];
    for (Value const& container : shared_.containers) {
      if (!container.is<Alias>() || memory_[*container.as<Alias>()].writes == 0) continue;
      for (int const cell : memory_.cells_in(container)) ++uses_[cell];
    }
    std::string changes;
    for (auto const& [letter, objects] :
         {std::pair{'a', &shared_.arrays}, {'c', &shared_.containers}}) {
      for (std::size_t k = 0; k < objects->size(); ++k) {
        if (auto const* alias = (*objects)[k].as<Alias>())
          names_[*alias->cell] = fmt::format("{}[{}]", letter, k);
      }
    }
    for (auto const& [id, name] : std::map(names_)) {
      Cell const cell = memory_.state.cells.at(id);
      if (cell.writes == 0) continue;
      changes += cell.content.is(Form::fields)
                     ? fmt::format("set_fields({}, {}), ", name, write(changed_fields(id)))
                     : fmt::format("put({}, {}), ", name, write(cell.content));
    }
    if (std::size_t const logs = memory_.state.used_logs; logs > 0) {
      changes += "play(";
      for (Value const& log : std::span(memory_.state.logs).first(logs))
        changes += write(log) + ", ";
      changes += "), ";
    }
    std::string const value = write(result);
    return fmt::format("({}{}{},)[-1]", definitions_, changes, value);
  }

 private:
  /// As a dict. The others may be what cannot be returned.
  Value changed_fields(int cell) {
    Compound const now = *memory_.state.cells.at(cell).content.as<Compound>();
    Compound const& before = *shared_.before.cells.at(cell).content.as<Compound>();
    Compound changed{Form::dict};
    for (std::size_t k = 1; k < now.keys.size(); ++k) {
      auto const place = find_key(before, now.keys[k]);
      if (!place ||
          !(before.items[*place].is<Unusable>() ? now.items[k].is<Unusable>()
                                                : identical(before.items[*place], now.items[k])))
        changed = with_entry(context_, changed, now.keys[k], now.items[k]);
    }
    return changed;
  }

  /// A complex array has its parts along a last axis.
  std::string save(Value const& dense, bool is_array) {
    Dtype const dtype = dtype_of(dense);
    std::vector<Array> parts = arrays_in(dense);
    for (Array& part : parts) part = cast(part, part.type());
    Array const whole = parts.size() == 1 ? parts[0] : stack(parts, parts[0].rank());
    auto& saves = context_.program.saves;
    saves.push_back({"result", whole.id, Labels(whole.rank()), context_.graph[whole.id].line});
    function_.saves.push_back({name_of(dtype), is_array});
    return fmt::format("s[{}]", saves.size() - 1);
  }

  std::string write_numeric(Value value) {
    if (auto const* x = value.as<Array>(); x != nullptr && x->plain) {
      value = with_one_type(*x);
      if (x->constant() && x->type() == Type::int64) return ops::to_string(*x->constant());
    }
    std::string lengths;
    auto const pack = [&](Value const& part) -> Value {
      Ragged x = to_ragged(part);
      lengths.clear();
      for (int axis = 0; part.is<Ragged>() && axis < x.data.rank(); ++axis) {
        x = packed(x, axis);
        lengths += ':' + write(length_along(x, axis)) + ',';
      }
      return x.data;
    };
    std::string const text =
        save(value.is(Form::complex) ? map_items(context_, value, pack) : pack(value),
             has_memory(value));
    if (!lengths.empty()) return fmt::format("{}[{}]", text, lengths);
    return text + (is_plain(value) ? ".item()" : has_memory(value) ? "" : "[()]");
  }

  /// Row `r` of each leaf.
  std::string write_row(Value const& all, std::vector<bool>::const_iterator& plain) {
    if (!is_numeric(all)) {
      if (items_in(all) == nullptr && !arrays_in(all).empty())
        refuse("a list that a loop has grown cannot be returned with {} in it", describe(all));
      return write_items(all, [&](Value const& item) { return write_row(item, plain); });
    }
    bool const is_number = *plain;
    plain += std::ssize(arrays_in(all));
    auto const data_of = [](Value const& part) -> Value { return to_ragged(part).data; };
    bool const is_complex = all.is(Form::complex);
    Ragged const real = to_ragged(is_complex ? items_in(all)->front() : all);
    std::string text =
        save(is_complex ? map_items(context_, all, data_of) : data_of(all), real.data.rank() > 1) +
        (is_number ? "[r].item()" : "[r]");
    std::string before;
    for (auto const& extent : real.extents) {
      if (extent) {
        bool const is_mask = extent->rank() > 1;
        text += fmt::format("[{}{}{}[r]]", before, is_mask ? "" : ":", save(*extent, is_mask));
      }
      before += ":, ";
    }
    return text;
  }

  std::string write_items(Value const& value,
                          std::function<std::string(Value const&)> const& each) {
    if (auto const* maybe = value.as(Form::maybe)) {
      std::string const own = each(maybe->items[0]), is_there = each(maybe->items[1]);
      return fmt::format("({} if {} else {})", own, is_there, each(maybe->items[2]));
    }
    if (auto const* later = value.as(Form::later)) {
      std::string call = later->items[0].as<Text>()->text + '(';
      for (Value const& argument : std::span(later->items).subspan(1))
        call += each(argument) + ", ";
      return call + ')';
    }
    if (std::string call = class_of_instance(value); !call.empty() && !call.starts_with("parts")) {
      Compound const& fields = *value.as<Compound>();
      call += '(';
      for (std::size_t k = 1; k < fields.keys.size(); ++k)
        call += fields.keys[k].as<Text>()->text + '=' + each(fields.items[k]) + ", ";
      return call + ')';
    }
    auto const* const dict = value.as(Form::dict);
    if (dict == nullptr && !value.is<Tuple>()) return write_fixed(value);
    std::string text;
    for (std::size_t k = 0; k < items_in(value)->size(); ++k) {
      if (dict != nullptr) text += write(dict->keys[k]) + ": ";
      text += each((*items_in(value))[k]) + ", ";
    }
    return dict != nullptr  ? '{' + text + '}'
           : is_list(value) ? '[' + text + ']'
                            : '(' + text + ')';
  }

  std::string write_fixed(Value const& value) {
    if (value.is<None>() || value.is<Ellipsis>()) return value.is<None>() ? "None" : "...";
    if (auto const* text = value.as<Text>()) return io::text_to_json(text->text);
    if (auto const* dtype = value.as<Dtype>()) return fmt::format("dtype('{}')", name_of(*dtype));
    if (auto const* function = value.as<Callable>();
        function != nullptr && function->name.starts_with("python."))
      return function->name.substr(function->name.find('.') + 1);
    if (auto const* slice = value.as<Slice>()) {
      auto const bound = [&](auto const& own) { return own ? write(*own) : "None"; };
      return fmt::format("slice({}, {}, {})", bound(slice->start), bound(slice->stop),
                         slice->step ? std::to_string(*slice->step) : "None");
    }
    refuse("{} cannot be returned: return numbers and arrays, in tuples, lists or dicts",
           describe(value));
  }

  /// A cell's own elements, unless the run has made it one that the caller knows already.
  std::string write_cell(Alias const& alias) {
    Cell const cell = memory_[alias];
    std::string text = write(memory_.peek(alias));
    if (cell.if_empty) text = fmt::format("listed({}, '{}')", text, name_of(*cell.if_empty));
    for (auto const& [other, link] : cell.links) {
      if (link.when && names_.contains(other))
        text = fmt::format("({} if {} else {})", names_[other], write(*link.when), text);
    }
    return text;
  }

  /// An object that is reached twice, or is the caller's, is still one object.
  std::string write_alias(Alias const& alias) {
    int const cell = *alias.cell;
    bool const can_view = std::ranges::all_of(alias.steps, [&](ViewStep const& step) {
      return shared_.returns_views && (step.name.empty() || step.name == "transpose" ||
                                       step.name == "reshape" || step.name == "part");
    });
    if (!can_view || (!alias.steps.empty() && !names_.contains(cell) && uses_[cell] < 2))
      return write(memory_.peek(alias));
    if (!names_.contains(cell)) {
      std::string own = write_cell(Alias{alias.cell});
      bool const is_linked = std::ranges::any_of(
          memory_[alias].links, [&](auto const& link) { return uses_[link.first] > 0; });
      if (uses_[cell] < 2 && !is_linked) return own;
      definitions_ += fmt::format("k.define({}, lambda: {}), ", cell, own);
      names_[cell] = fmt::format("k[{}]", cell);
    }
    std::string text = names_[cell];
    for (auto const& [name, arguments] : alias.steps) {
      text += name == "part" ? (arguments[0].as<Array>()->is(0) ? ".real" : ".imag")
              : name.empty() ? '[' + write(arguments[0]) + ']'
                             : '.' + name + '(' + write(arguments[0]) + ')';
    }
    return text;
  }

  std::string write(Value const& value) {
    if (auto const* unusable = value.as<Unusable>()) refuse_unusable(context_, *unusable);
    if (auto const* alias = value.as<Alias>()) return write_alias(*alias);
    if (is_numeric(value)) return write_numeric(value);
    if (auto const* rows = value.as(Form::rows)) {
      auto plain = rows->plain.begin();
      std::string const item = write_row(rows->items[1], plain);
      return fmt::format("[{} for r in range({})]", item, write(rows->items[0]));
    }
    return write_items(value, [&](Value const& item) { return write(item); });
  }

  Context& context_;
  Memory& memory_;
  Shared const& shared_;
  Function& function_;
  std::map<int, int> uses_;
  std::map<int, std::string> names_;
  std::string definitions_;
};

}  // namespace

void write_results(Context& context, Value const& result, Shared const& shared,
                   Function& function) {
  function.result = ResultWriter(context, shared, function).write_all(result);
}

}  // namespace tally::graph::detail
