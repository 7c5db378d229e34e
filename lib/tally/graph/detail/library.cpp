#include <tally/graph/detail/library.hpp>

#include <tally/graph/detail/builtins/primitives.hpp>
#include <tally/graph/detail/builtins/signatures.hpp>

#include <deque>

namespace tally::graph {
namespace detail {
namespace {

/// What to write in the place of a function, or of all that start so.
std::map<std::string_view, std::string_view> const mends = {
    {"python.print", "write record(name=value) in a loop, or save(name=value)"},
    {"time", "the work is fused and reordered, so time the whole call from outside"},
    {"python.input",
     "pass the value in or, in a deck, declare a parameter, as in 'n = param(100)'"},
    {"python.open", "pass the data in or, in a deck, read files with load() or frames()"},
    {"numpy.load", "pass the array in or, in a deck, write load(path)"},
    {"numpy.genfromtxt", "pass the array in or, in a deck, write load(path)"},
    {"numpy.save", "return the array or, in a deck, write save(name=value)"},
    {"numpy.random",
     "draw the numbers outside and pass them in or, in a deck, write uniform(shape) or "
     "normal(shape)"},
    {"numpy.linalg.eig", "for a symmetric matrix, write eigh() or eigvalsh()"},
    {"numpy.ma", "write x[mask], or give a reduction 'where=mask'"},
    {"numpy.lib.stride_tricks.as_strided", "write sliding_window_view(), or index with arrays"},
    {"python.set", "write a tuple, or np.unique()"}};

std::string_view last_part(std::string_view name) { return name.substr(name.rfind('.') + 1); }

std::string dotted(deck::Expression const& name) {
  if (name.operands.empty()) return name.text == "np" ? "numpy" : name.text;
  return dotted(name.operands[0]) + '.' + name.text;
}

std::string show_default(deck::Expression const& value) {
  using enum deck::Expression::Kind;
  switch (value.kind) {
    case none: return "None";
    case boolean: return value.integer != 0 ? "True" : "False";
    case integer: return std::to_string(value.integer);
    case real: return fmt::format("{}", value.real);
    case string: return "'" + value.text + "'";
    case unary: return value.text + show_default(value.operands[0]);
    default: return value.operands.empty() && !value.text.empty() ? value.text : "...";
  }
}

std::string signature_of(deck::Statement const& definition) {
  std::string text;
  for (deck::Expression const& parameter : definition.targets) {
    text += (text.empty() ? "" : ", ") + parameter.text;
    if (parameter.kind == deck::Expression::Kind::keyword) text += '=';
    for (deck::Expression const& operand : parameter.operands) text += show_default(operand);
  }
  return text;
}

/// Takes a `def`, or all that precedes one, off the front of a file. The files are formatted, so a
/// line that starts with a name starts a statement.
std::string_view take_section(std::string_view& text) {
  std::size_t end = 0;
  if (text.starts_with("def ")) {
    do {
      end = text.find('\n', end) + 1;
    } while (end < text.size() && std::string_view(" )\n").find(text[end]) != text.npos);
  } else {
    end = std::min(text.find("\ndef "), text.size() - 1) + 1;
  }
  std::string_view const section = text.substr(0, end);
  text.remove_prefix(end);
  return section;
}

deck::Block parse_section(char const* file, std::string_view section) {
  return deck::parse({file, std::string(section), deck::library_source});
}

}  // namespace

deck::Statement const& LibraryDefinition::syntax() const {
  std::call_once(is_parsed_, [&] { block_ = parse_section(file_, text_); });
  return block_.front();
}

std::map<std::string, LibraryFunction, std::less<>> const& library() {
  static std::deque<LibraryDefinition> definitions;
  static auto const functions = [] {
    std::map<std::string, LibraryFunction, std::less<>> all;
    std::vector<std::tuple<std::string, std::string, std::string_view>> synonyms;
    for (LibraryFile const& file : library_files()) {
      std::string module;
      auto const whole = [&](std::string const& name) {
        bool const is_whole =
            (name.starts_with('_') && !name.ends_with("__")) || name.find('.') != name.npos;
        return is_whole ? name : (module == "ufunc" ? "numpy" : module) + '.' + name;
      };
      for (std::string_view rest = file.text; !rest.empty();) {
        std::string_view const section = take_section(rest);
        if (section.starts_with("def ")) {
          std::string const name(section.substr(4, section.find('(') - 4));
          all[whole(name)] = {&definitions.emplace_back(file.name, section),
                              module == "ufunc" && !name.starts_with('_'), file.name};
          continue;
        }
        for (deck::Statement const& assignment : parse_section(file.name, section)) {
          for (deck::Expression const& target : assignment.targets) {
            if (target.text == "module")
              module = assignment.value.text;
            else
              synonyms.emplace_back(whole(target.text), whole(dotted(assignment.value)), file.name);
          }
        }
      }
    }
    for (auto const& [name, original, topic] : synonyms)
      (all[name] = all.at(original)).topic = topic;
    return all;
  }();
  return functions;
}

bool is_module(std::string_view name) {
  auto const next = library().lower_bound(std::string(name) + '.');
  return name == "core" ||
         (next != library().end() && next->first.starts_with(std::string(name) + '.'));
}

bool is_function(std::string const& name) {
  return library().contains(name) || primitives().contains(name) ||
         (name.starts_with("core.") && builtins().contains(last_part(name))) ||
         (name.starts_with("numpy.") && ops::find_function(name.substr(6)));
}

bool has_mend(std::string const& name) { return mends.contains(name); }

std::string explain_lack(std::string const& name) {
  std::string const prefix = name.substr(0, name.rfind('.') + 1);
  std::string const shown = prefix == "python."          ? std::string(last_part(name)) + "()"
                            : name.starts_with("numpy.") ? "np" + name.substr(5)
                                                         : name;
  for (auto const& [start, mend] : mends) {
    if (name.starts_with(start) && (start != "numpy.ma" || name == start))
      return fmt::format("{} is not supported: {}", shown, mend);
  }
  return shown +
         " is not supported: write it with what `tally functions` lists, or call it before or "
         "after";
}

}  // namespace detail

std::vector<std::string> list_functions() {
  std::map<std::string, std::string> signatures;
  for (auto const& [name, builtin] : detail::builtins())
    signatures[std::string(name)] = builtin.signature;
  for (auto const& [name, function] : detail::library()) {
    if (name.starts_with("numpy.") || name.starts_with("math."))
      signatures.emplace(name.starts_with("math.") ? name : name.substr(6),
                         detail::signature_of(function.definition()));
  }
  std::vector<std::string> functions;
  functions.reserve(signatures.size());
  for (auto const& [name, signature] : signatures)
    functions.push_back(fmt::format("{}({})", name, signature));
  return functions;
}

std::string tabulate_functions() {
  // By module, and for NumPy's, by topic.
  std::map<std::string, std::set<std::string>> rows;
  for (auto const& [name, function] : detail::library()) {
    std::string const module = name.substr(0, name.rfind('.'));
    if (name.starts_with('_') || name.ends_with("__") || module == "complex") continue;
    std::string const row = module == "numpy"             ? fmt::format("`np`: {}", function.topic)
                            : module == "python"          ? "Built into Python"
                            : module.starts_with("numpy") ? "`np" + module.substr(5) + "`"
                            : function.topic == module    ? "`" + module + "`"
                                                          : "Of " + module;
    rows[row].emplace(detail::last_part(name));
  }
  for (ops::Operation const operation : ops::functions())
    rows["`np`: elementwise"].insert(ops::signature(operation).name);
  for (auto const& entry : detail::primitives()) {
    if (entry.first.starts_with("python."))
      rows["Built into Python"].emplace(detail::last_part(entry.first));
  }
  for (auto const& entry : detail::builtins()) {
    std::string const name(entry.first);
    if (!detail::is_function("numpy." + name) && !detail::is_function("python." + name) &&
        !detail::is_function("numpy.linalg." + name) && !detail::is_function("ndarray." + name) &&
        !detail::find_dtype(name))
      rows["Only in decks"].insert(name);
  }
  std::string table = "| Kind | Names |\n|---|---|\n";
  for (auto const& [row, names] : rows) {
    table += "| " + row + " | `";
    for (std::string const& name : names) table += name + ' ';
    table.replace(table.size() - 1, 1, "` |\n");
  }
  return table;
}

}  // namespace tally::graph
