// The small parsers: of times, of units, and of the numbers in names. Each line is one text.

#include "fuzz.hpp"

#include <tally/io/calendar.hpp>
#include <tally/io/detail/natural_order.hpp>
#include <tally/io/detail/text.hpp>
#include <tally/io/units.hpp>

void tally::fuzz::try_input(std::string_view bytes) {
  std::vector<std::string> lines;
  while (!bytes.empty()) lines.emplace_back(io::detail::take_line(bytes));
  lines.resize(std::max<std::size_t>(lines.size(), 3));

  accepts([&] {
    io::Axis const axis{"time",
                        io::Array::of(std::vector{io::detail::parse_real(lines[2]).value_or(0)}),
                        {},
                        {{"units", lines[0]}, {"calendar", lines[1]}}};
    io::Date const date = io::dates_of(axis)[0];
    require(date.month >= 1 && date.month <= 12 && date.day >= 1 &&
                date.day <= date.days_in_month && date.hour >= 0 && date.hour < 24,
            "a date is valid");
  });
  require(io::are_same_units(lines[0], lines[0]) &&
              io::are_same_units(lines[0], lines[1]) == io::are_same_units(lines[1], lines[0]),
          "to be the same units is an equivalence");
  std::vector<std::string> reversed(lines.rbegin(), lines.rend());
  io::detail::sort_naturally(lines);
  io::detail::sort_naturally(reversed);
  require(lines == reversed, "names have one order");
  require(!io::detail::differ_in_unsortable_dates({lines[0], lines[0]}), "a name has one date");
}
