// The commands of `rondo`, one in each file. argv[0] is the command's name.
//
// A failure with no text has been reported already, by a program that the command ran.
#pragma once

#include "common/base/error.h"

bool command_train(int argc, char **argv, Error *err);
bool command_eval(int argc, char **argv, Error *err);
bool command_watch(int argc, char **argv, Error *err);
bool command_record(int argc, char **argv, Error *err);
bool command_report(int argc, char **argv, Error *err);
bool command_data(int argc, char **argv, Error *err);
bool command_predict(int argc, char **argv, Error *err);
bool command_export(int argc, char **argv, Error *err);
bool command_check_env(int argc, char **argv, Error *err);
bool command_presets(int argc, char **argv, Error *err);
bool command_settings(int argc, char **argv, Error *err);
bool command_keygen(int argc, char **argv, Error *err);
bool command_bench(int argc, char **argv, Error *err);
bool command_selftest(int argc, char **argv, Error *err);
