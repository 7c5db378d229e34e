#include <tally/io/detail/hdf5/members.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/text.hpp>

namespace tally::io::detail::hdf5 {

Member::Member(hid_t element_type, MemberPath path)
    : type(H5Tcopy(element_type)), path_(std::move(path)) {
  for (std::size_t step = 0;; ++step) {
    Shape& own = arrays_.emplace_back();
    if (H5Tget_class(type) == H5T_ARRAY) {
      hsize_t extents[H5S_MAX_RANK];
      own.assign(extents, extents + check(H5Tget_array_dims2(type, extents)));
      shape.insert(shape.end(), own.begin(), own.end());
      type = Handle(H5Tget_super(type));
    }
    if (step == path_.size()) return;
    auto const names = children();
    auto const found = std::ranges::find(names, path_[step]);
    if (found == names.end()) {
      fail("it has no field '{}'{}", path_[step], names.empty() ? "" : "; it has " + join(names));
    }
    type = Handle(H5Tget_member_type(type, found - names.begin()));
  }
}

std::vector<std::string> Member::children() const {
  if (H5Tget_class(type) != H5T_COMPOUND) return {};
  std::vector<std::string> names(check(H5Tget_nmembers(type)));
  for (std::size_t i = 0; i < names.size(); ++i) {
    char* const name = H5Tget_member_name(type, i);
    if (name == nullptr) fail_with_cause();
    names[i] = name;
    check(H5free_memory(name));
  }
  return names;
}

Handle Member::alone(hid_t number) const {
  Handle whole(H5Tcopy(number));
  for (std::size_t step = arrays_.size(); step-- > 0;) {
    if (std::vector<hsize_t> const extents(arrays_[step].begin(), arrays_[step].end());
        !extents.empty())
      whole = Handle(H5Tarray_create2(whole, extents.size(), extents.data()));
    if (step == 0) break;
    Handle outer(H5Tcreate(H5T_COMPOUND, H5Tget_size(whole)));
    check(H5Tinsert(outer, path_[step - 1].c_str(), 0, whole));
    whole = std::move(outer);
  }
  return whole;
}

}  // namespace tally::io::detail::hdf5
