#pragma once

// What `show`, `export` and `diff` print, and what `plot` needs.

#include <tally/io/results.hpp>
#include <tally/io/source.hpp>
#include <tally/report/screen.hpp>

#include <cstdio>

namespace tally::report {

/// How the run went, then a line for each record and saved value.
std::string summarise(io::Results const& results, Screen const& screen);

/// Every value of one result, exactly, each row after its iteration or index. Throws InputError if
/// there is none of that name.
void print_values(std::FILE* stream, io::Results const& results, std::string const& name,
                  Screen const& screen);

/// An input file's arrays. Lines are never clipped, since a `load` needs the whole name.
std::string describe_contents(io::Listing const& listing, Screen const& screen);

/// Records, a line an iteration, or saved arrays, a line for each index of their first axes. No
/// names means all the records or, if there are none, all that was saved. Throws InputError for an
/// unknown name or a mixture of the two kinds.
void write_csv(std::FILE* stream, io::Results const& results, std::span<std::string const> names);

/// As `numpy.isclose`: |a - b| <= absolute + relative |b|. NaNs equal each other.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

/// A line for each result that differs, saying where it first does. With no tolerance, types and
/// bits must match. How the runs were made (parameters, device, engine) is not compared.
std::vector<std::string> compare(io::Results const& first, io::Results const& second,
                                 std::optional<Tolerance> const& tolerance);

/// A python3 that can run the plotting script: the one on PATH, or else the system's. Throws
/// InputError saying what to install.
std::string find_python();

}  // namespace tally::report
