tally_add_layer(monitor SOURCES stepper.cpp PUBLIC tally_run)
