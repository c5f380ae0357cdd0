// tapegp._core, which the package's own modules wrap.
#include <tapegp/cpu/blas.hpp>

#include "convert.hpp"

namespace tapegp::python {
namespace {

void raise_as(PyObject* type, const Error& error) {
  // A damaged file can put any bytes in a message.
  const std::string message = spelled(error.what());
  PyErr_SetObject(type,
                  nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace")).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) try {
  std::rethrow_exception(thrown);
} catch (const InputError& error) {
  raise_as(PyExc_ValueError, error);
} catch (const OptionError& error) {
  raise_as(PyExc_ValueError, error);
} catch (const NumericalError& error) {
  raise_as(PyExc_FloatingPointError, error);
} catch (const DeviceError& error) {
  raise_as(PyExc_RuntimeError, error);
} catch (const Error& error) {
  raise_as(PyExc_OSError, error);  // the rest are failures to write
}

}  // namespace
}  // namespace tapegp::python

// NOLINTNEXTLINE: the macro's names and signature are nanobind's
NB_MODULE(_core, module) {
  using namespace tapegp::python;
  tapegp::cpu::blas::keep_serial();
  // Python need not free every object as it exits.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("__version__") = TAPEGP_VERSION;
  bind_frames(module);
  bind_models(module);
  bind_calibrators(module);
  bind_tasks(module);
}
