#pragma once

namespace tally::app {

/// From now on, the signals that ask a job to end only set `caught_signal`, and those that report a
/// failed write leave that to the write.
void catch_signals();

/// The first that came, or 0.
int caught_signal();

}  // namespace tally::app
