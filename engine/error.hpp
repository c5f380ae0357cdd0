#pragma once

#include <stdexcept>

namespace tapegp {

/// Base of everything that the library throws. The message names the cause and what to do about it.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The data are at fault: wrong shapes, NaN, too few rows, a malformed file.
struct InputError : Error {
  using Error::Error;
};

/// An option is out of range or names something unknown.
struct OptionError : Error {
  using Error::Error;
};

/// A factorisation failed at every jitter, or a loss stopped being finite.
struct NumericalError : Error {
  using Error::Error;
};

/// The device is missing, has failed, or has too little memory.
struct DeviceError : Error {
  using Error::Error;
};

}  // namespace tapegp
