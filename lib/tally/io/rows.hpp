#pragma once

// Records as tables that grow and shrink, with the coordinates of their rows.

#include <tally/io/results.hpp>

namespace tally::io {

/// The records of `later`, each with the rows of its namesake in `earlier` first. Names and
/// attributes are those of `later`, and rows that are in a file stay there. Throws InputError if a
/// record is missing, or its rows are of another kind.
Results join_rows(Results const& earlier, Results later);

/// The records alone, each with only its first `count(record)` rows.
Results first_rows(Results results, std::function<Index(Result const&)> const& count);

/// One row of a record.
Array row_of(Result const& record, Index row);

}  // namespace tally::io
