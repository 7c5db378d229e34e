#pragma once

#include <tally/deck/detail/lexer.hpp>
#include <tally/deck/syntax.hpp>

namespace tally::deck::detail {

Expression parse_expression(Lexer& lexer);

/// One expression, or a tuple of several without brackets.
Expression parse_expressions(Lexer& lexer);

/// The same for what stands between `for` and `in`.
Expression parse_loop_target(Lexer& lexer);

/// In strings.cpp: one string or several in a row. With an f-string, it is a sum of its pieces.
Expression parse_strings(Lexer& lexer);

/// Those of a `def` or a `lambda`, up to and with the token that ends them.
std::vector<Expression> parse_parameters(Lexer& lexer, std::string_view closing);

}  // namespace tally::deck::detail
