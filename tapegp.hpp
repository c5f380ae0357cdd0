// The whole public interface.
#pragma once

#include <tapegp/autodiff/gradient_check.hpp>
#include <tapegp/conformal/fit.hpp>
#include <tapegp/conformal/study.hpp>
#include <tapegp/engine/error.hpp>
#include <tapegp/io/anomaly_table.hpp>
#include <tapegp/io/calibrate_file.hpp>
#include <tapegp/io/checkpoint_file.hpp>
#include <tapegp/io/forecast_table.hpp>
#include <tapegp/io/html_report.hpp>
#include <tapegp/io/model_file.hpp>
#include <tapegp/io/output_file.hpp>
#include <tapegp/io/predict_file.hpp>
#include <tapegp/io/study_report.hpp>
#include <tapegp/models/kernel_parser.hpp>
#include <tapegp/models/local_scale.hpp>
