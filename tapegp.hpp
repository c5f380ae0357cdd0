// The whole public interface. What it includes, directly or not, is all that is installed.
#pragma once

#include <tapegp/autodiff/gradient_check.hpp>
#include <tapegp/conformal/anomalies.hpp>
#include <tapegp/conformal/box_conformal.hpp>
#include <tapegp/conformal/class_conformal.hpp>
#include <tapegp/conformal/cross_conformal.hpp>
#include <tapegp/conformal/ordinal_conformal.hpp>
#include <tapegp/data/copies.hpp>
#include <tapegp/engine/error.hpp>
#include <tapegp/engine/interruption.hpp>
#include <tapegp/io/checkpoint_file.hpp>
#include <tapegp/io/model_file.hpp>
#include <tapegp/io/output_file.hpp>
#include <tapegp/io/predict_file.hpp>
#include <tapegp/io/task_tables.hpp>
#include <tapegp/models/corrections/density_ratio.hpp>
#include <tapegp/models/corrections/local_scale.hpp>
#include <tapegp/models/corrections/quantile_heads.hpp>
#include <tapegp/models/gp/regressor.hpp>
#include <tapegp/models/kernels/kernel_parser.hpp>
#include <tapegp/report/html_report.hpp>
#include <tapegp/report/study_report.hpp>
#include <tapegp/tasks/fit/fit.hpp>
#include <tapegp/tasks/forecast/table_forecast.hpp>
#include <tapegp/tasks/study.hpp>
#include <tapegp/tasks/table_study.hpp>
