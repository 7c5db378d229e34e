tally_add_layer(ops SOURCES scalar.cpp shape.cpp)
