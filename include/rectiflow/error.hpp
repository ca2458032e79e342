#pragma once

#include <stdexcept>

namespace rectiflow {

/// Any failure that the library reports. The message names the place, the cause and the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The caller's data or options are at fault.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The caller's `Monitor` asked for the work to stop.
class Interrupted : public Error {
 public:
  using Error::Error;
};

}  // namespace rectiflow
