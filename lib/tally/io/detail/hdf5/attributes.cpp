#include <tally/io/detail/hdf5/attributes.hpp>

namespace tally::io::detail::hdf5 {
namespace {

struct Attribute {
  Attribute(hid_t object, char const* name)
      : id(H5Aopen(object, name, H5P_DEFAULT)),
        type(H5Aget_type(id)),
        kind(check(H5Tget_class(type))),
        count(check(H5Sget_simple_extent_npoints(Handle(H5Aget_space(id))))) {}

  Handle id, type;
  H5T_class_t kind;
  Index count;
};

/// Copying a dataset to another file leaves references that lead nowhere. Its data is still good.
Handle dataset_at(hid_t neighbour, hobj_ref_t reference) {
  hid_t const id = H5Rdereference2(neighbour, H5P_DEFAULT, H5R_OBJECT, &reference);
  Handle object = id < 0 ? Handle() : Handle(id);
  return object.is_open() && H5Iget_type(object) == H5I_DATASET ? std::move(object) : Handle();
}

std::optional<hobj_ref_t> first_reference(Attribute const& lists, int axis) {
  if (lists.kind != H5T_VLEN || axis >= lists.count) return {};
  Handle const type(H5Tvlen_create(H5T_STD_REF_OBJ));
  std::vector<hvl_t> rows(lists.count);
  if (H5Aread(lists.id, type, rows.data()) < 0) return {};
  std::optional<hobj_ref_t> reference;
  if (rows[axis].len > 0) reference = *static_cast<hobj_ref_t*>(rows[axis].p);
  for (hvl_t const& row : rows) check(H5free_memory(row.p));
  return reference;
}

}  // namespace

bool has_attribute(hid_t object, char const* name) { return check(H5Aexists(object, name)) > 0; }

std::optional<std::string> text_attribute(hid_t object, char const* name) {
  if (!has_attribute(object, name)) return {};
  Attribute const attribute(object, name);
  if (attribute.kind != H5T_STRING || attribute.count != 1) return {};
  if (check(H5Tis_variable_str(attribute.type)) > 0) {
    char* characters = nullptr;
    check(H5Aread(attribute.id, attribute.type, static_cast<void*>(&characters)));
    std::string text = characters != nullptr ? characters : "";
    check(H5free_memory(characters));
    return text;
  }
  std::string text(H5Tget_size(attribute.type), '\0');
  check(H5Aread(attribute.id, attribute.type, text.data()));
  text.resize(std::strlen(text.c_str()));
  if (H5Tget_strpad(attribute.type) == H5T_STR_SPACEPAD)
    text.resize(text.find_last_not_of(' ') + 1);
  return text;
}

Numbers number_attribute(hid_t object, char const* name) {
  if (!has_attribute(object, name)) return {};
  Attribute const attribute(object, name);
  if (attribute.count == 0 || (attribute.kind != H5T_INTEGER && attribute.kind != H5T_FLOAT))
    return {};
  Numbers numbers{std::vector<long double>(attribute.count), attribute.kind == H5T_FLOAT};
  check(H5Aread(attribute.id, H5T_NATIVE_LDOUBLE, numbers.values.data()));
  return numbers;
}

std::vector<Index> integer_attribute(hid_t object, char const* name) {
  auto const values = number_attribute(object, name).values;
  std::vector<Index> integers(values.size());
  std::ranges::transform(values, integers.begin(), [](long double value) {
    return ops::to_int64(static_cast<double>(value));
  });
  return integers;
}

Metadata metadata_of(hid_t object) {
  std::vector<std::string> names;
  check(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect_name, &names));
  Metadata metadata;
  for (std::string const& name : names) {
    if (auto text = text_attribute(object, name.c_str()))
      metadata.texts[name] = std::move(*text);
    else if (auto numbers = number_attribute(object, name.c_str()); !numbers.values.empty())
      metadata.numbers[name] = std::move(numbers);
  }
  return metadata;
}

bool is_empty_scale(hid_t dataset) {
  return text_attribute(dataset, "NAME").value_or("").starts_with(empty_scale_name);
}

Handle scale_of(hid_t dataset, int axis) {
  if (!has_attribute(dataset, "DIMENSION_LIST")) {
    bool const is_scale = text_attribute(dataset, "CLASS") == "DIMENSION_SCALE";
    return is_scale && shape_of(dataset).size() == 1 ? Handle(H5Oopen(dataset, ".", H5P_DEFAULT))
                                                     : Handle();
  }
  auto const reference = first_reference(Attribute(dataset, "DIMENSION_LIST"), axis);
  return reference ? dataset_at(dataset, *reference) : Handle();
}

Handle scale_use_type() {
  Handle type(H5Tcreate(H5T_COMPOUND, sizeof(ScaleUse)));
  check(H5Tinsert(type, "dataset", offsetof(ScaleUse, dataset), H5T_STD_REF_OBJ));
  check(H5Tinsert(type, "dimension", offsetof(ScaleUse, axis), H5T_NATIVE_INT32));
  return type;
}

std::vector<std::pair<Handle, int>> users_of(hid_t scale) {
  if (!has_attribute(scale, "REFERENCE_LIST")) return {};
  Attribute const list(scale, "REFERENCE_LIST");
  std::vector<ScaleUse> uses(list.count);
  if (uses.empty() || H5Aread(list.id, scale_use_type(), uses.data()) < 0) return {};
  std::vector<std::pair<Handle, int>> users;
  for (ScaleUse const& use : uses)
    if (Handle user = dataset_at(scale, use.dataset); user.is_open())
      users.emplace_back(std::move(user), use.axis);
  return users;
}

}  // namespace tally::io::detail::hdf5
