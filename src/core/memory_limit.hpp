#pragma once

namespace rectiflow {

/// The least of the machine's memory, the container's limit and the process's own, in bytes.
[[nodiscard]] double memory_limit();

}  // namespace rectiflow
