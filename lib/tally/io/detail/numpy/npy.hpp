#pragma once

#include <tally/io/detail/reader.hpp>

namespace tally::io::detail::numpy {

/// An array in the .npy format: a file, or a member of an .npz file.
class Npy {
 public:
  /// One field of a structured array, or with no name, all of any other.
  struct Field {
    std::string name;
    std::string code;  ///< Of its type, as in `<f8`.
    Shape shape;       ///< Within one element.
  };

  /// Reads the header. Throws InputError.
  explicit Npy(std::shared_ptr<Bytes const> bytes);

  /// One for each field, whose name follows the array's own.
  std::vector<Entry> entries(std::string const& name) const;
  std::unique_ptr<Reader> open(std::string const& field = {}) const;
  /// What an array of one short ASCII string holds.
  std::string text() const;

 private:
  void parse_header(std::string const& text);

  std::shared_ptr<Bytes const> bytes_;
  std::vector<Field> fields_;
  Shape shape_;
  bool is_fortran_ = false;
  Index data_offset_ = 0;
};

}  // namespace tally::io::detail::numpy
