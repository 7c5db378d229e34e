// Matrix Market files: `coordinate` ones are sparse matrices, and `array` ones are dense arrays.

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/file.hpp>
#include <tally/io/detail/reader.hpp>
#include <tally/io/detail/text.hpp>
#include <tally/io/detail/triplets.hpp>

#include <charconv>

namespace tally::io::detail {
namespace {

class MatrixMarketParser {
 public:
  explicit MatrixMarketParser(std::string_view text) : rest_(text) {
    parse_banner();
    if (!next_line()) fail("line {}: the file ends before the matrix's size", line_number_);
    size_line_ = line_number_;
    rows = integer("the number of rows");
    columns = integer("the number of columns");
    if (is_sparse) entries_ = integer("the number of entries");
    end_line();
    if (mirror_ != 0 && rows != columns)
      fail("line {}: a symmetric matrix must be square, not {} x {}", line_number_, rows, columns);
  }

  SparseMatrix sparse() {
    Triplets triplets =
        about(fmt::format("line {}", size_line_), [&] { return Triplets(rows, columns); });
    for_each_entry([&] {
      Index const row = index("row", rows);
      Index const column = index("column", columns);
      double const value = field_ == "pattern" ? 1 : number();
      if (mirror_ < 0 && row == column && value != 0)
        fail("line {}: a skew-symmetric matrix has zeros on its diagonal", line_number_);
      triplets.add(row, column, value);
      if (mirror_ != 0 && row != column) triplets.add(column, row, mirror_ * value);
    });
    return std::move(triplets).compress();
  }

  /// The file has the columns one after another; of a symmetric matrix, only the lower triangle.
  Array dense() {
    Index const count = element_count({rows, columns});
    entries_ = mirror_ == 0 ? count : (count + mirror_ * rows) / 2;
    std::vector<double> given;
    for_each_entry([&] { given.push_back(number()); });
    std::vector<double> values(count);
    auto next = given.begin();
    for (Index column = 0; next != given.end(); ++column) {
      for (Index row = mirror_ == 0 ? 0 : mirror_ > 0 ? column : column + 1; row < rows; ++row) {
        values[row * columns + column] = *next;
        if (mirror_ != 0) values[column * columns + row] = mirror_ * *next;
        ++next;
      }
    }
    Array array = Array::of(values);
    array.shape = {rows, columns};
    return array;
  }

  bool is_sparse = false;
  Index rows = 0, columns = 0;

 private:
  void parse_banner() {
    std::string banner;
    for (; trim(banner).empty() && !rest_.empty(); ++line_number_)
      banner = lower_case(take_line(rest_));
    std::string_view words = banner;
    words.remove_prefix(std::min(words.find_first_not_of("% \t"), words.size()));
    auto const one_of = [&](std::vector<std::string> const& choices) {
      std::string word(take_word(words));
      for (std::string const& choice : choices)
        if (word == choice) return word;
      fail("line {}: found {} where tally reads one of: {}", line_number_, excerpt(word),
           join(choices));
    };
    one_of({"matrixmarket"});
    one_of({"matrix"});
    is_sparse = one_of({"coordinate", "array"}) == "coordinate";
    field_ = is_sparse ? one_of({"real", "double", "integer", "unsigned-integer", "pattern"})
                       : one_of({"real", "double", "integer", "unsigned-integer"});
    std::string const symmetry = one_of({"general", "symmetric", "skew-symmetric", "hermitian"});
    mirror_ = symmetry == "general" ? 0 : symmetry == "skew-symmetric" ? -1 : 1;
  }

  template <class Parse>
  void for_each_entry(Parse const& parse) {
    Index found = 0;
    for (; next_line(); ++found) {
      if (found == entries_) {
        fail("line {}: there are more entries than the {} that line {} declares", line_number_,
             entries_, size_line_);
      }
      parse();
      end_line();
    }
    if (found < entries_)
      fail("line {}: it declares {} entries, but the file has {}", size_line_, entries_, found);
  }

  /// Passes over comments and empty lines.
  bool next_line() {
    while (!rest_.empty()) {
      ++line_number_;
      line_ = trim(take_line(rest_));
      if (!line_.empty() && line_[0] != '%') return true;
    }
    return false;
  }

  void end_line() const {
    if (!line_.empty())
      fail("line {}: {} is one value too many", line_number_, excerpt(trim(line_)));
  }

  [[noreturn]] void fail_expected(char const* what, std::string_view word) const {
    fail("line {}: expected {}, and found {}", line_number_, what,
         word.empty() ? "nothing" : excerpt(word));
  }

  Index integer(char const* what) {
    std::string_view const word = take_word(line_);
    Index value = 0;
    auto const [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (error != std::errc{} || end != word.data() + word.size() || value < 0)
      fail_expected(what, word);
    return value;
  }

  Index index(char const* name, Index extent) {
    Index const value = integer("an index from 1");
    if (value < 1 || value > extent)
      fail("line {}: {} {} is out of range: it must be 1 to {}", line_number_, name, value, extent);
    return value - 1;
  }

  double number() {
    std::string_view const word = take_word(line_);
    auto const value = parse_real(word);
    if (!value) fail_expected("a number", word);
    return *value;
  }

  std::string_view rest_, line_;
  Index line_number_ = 0, size_line_ = 0, entries_ = 0;
  std::string field_;
  int mirror_ = 0;  ///< What an entry is multiplied by across the diagonal.
};

class MatrixMarketFile final : public Container {
 public:
  explicit MatrixMarketFile(std::filesystem::path const& path) : text_(read_text(path)) {}

  Listing list() const override {
    MatrixMarketParser const parser(text_);
    return {"Matrix Market",
            {{.shape = Shape{parser.rows, parser.columns},
              .type = parser.is_sparse ? "sparse matrix" : "float64",
              .is_numeric = true}}};
  }

  std::unique_ptr<Reader> open(Request const& request) const override {
    if (request.dataset)
      fail("a Matrix Market file holds one matrix, with no name; leave out '{}'", *request.dataset);
    MatrixMarketParser parser(text_);
    if (parser.is_sparse) fail("it is a sparse matrix, which only load can read");
    return make_reader(parser.dense());
  }

 private:
  std::string text_;
};

}  // namespace

std::optional<SparseMatrix> read_matrix_market(std::filesystem::path const& path) {
  std::string const text = read_text(path);
  MatrixMarketParser parser(text);
  if (!parser.is_sparse) return {};
  return parser.sparse();
}

std::unique_ptr<Container> open_matrix_market(std::filesystem::path const& path) {
  return std::make_unique<MatrixMarketFile>(path);
}

}  // namespace tally::io::detail
