#pragma once

// Numbers within a dataset's elements: the members of a compound type, and the items of an array
// type. Callers hold the Lock.

#include <tally/io/detail/hdf5/handle.hpp>

namespace tally::io::detail::hdf5 {

/// The way to a member, through those that hold it. It is empty for the element itself.
using MemberPath = std::vector<std::string>;

/// What lies at the end of such a way.
struct Member {
  /// Throws InputError if there is none.
  Member(hid_t element_type, MemberPath path);

  /// Of a compound; none for any other.
  std::vector<std::string> children() const;
  /// A type that holds nothing but this member, with its numbers as `number`.
  Handle alone(hid_t number) const;

  Handle type;  ///< Within any arrays.
  Shape shape;  ///< Of the arrays on the way.

 private:
  MemberPath path_;
  std::vector<Shape> arrays_;  ///< Before each step, and after the last.
};

}  // namespace tally::io::detail::hdf5
