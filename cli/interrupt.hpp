#pragma once

namespace rectiflow::cli {

/// Whether SIGINT or SIGTERM has come. Until the first call, and after the first signal, either ends the program at
/// once, which is safe because no output exists until it is whole.
[[nodiscard]] bool interrupt_requested();

/// Sets up that immediate exit.
void handle_signals();

}  // namespace rectiflow::cli
