tally_add_layer(deck SOURCES number.cpp source.cpp syntax.cpp detail/expressions.cpp detail/lexer.cpp
                             detail/scopes.cpp detail/strings.cpp)
