#include "rectiflow/monitor.hpp"

#include "core/fail.hpp"

namespace rectiflow {

void Monitor::note(std::string_view text) const {
  if (on_note) on_note(text);
}

bool Monitor::stop_requested() const { return should_stop && should_stop(); }

void Monitor::advance(const Progress& progress) const {
  if (stop_requested()) fail<Interrupted>("interrupted while {}.", progress.activity);
  if (on_progress) on_progress(progress);
}

}  // namespace rectiflow
