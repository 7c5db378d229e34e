#pragma once

// The header-only library: transforms, reductions and bins on your own Views. See docs/library.md.

#include <tally/require_cxx20.hpp>

#include <tally/library/history.hpp>
#include <tally/library/operations.hpp>
#include <tally/library/range.hpp>
#include <tally/library/reduce.hpp>
#include <tally/library/terms.hpp>
#include <tally/library/workspace.hpp>
