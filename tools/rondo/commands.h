// The commands of `rondo`, one in each file: what its command line takes, and what it does.
//
// A failure with no text has been reported already, by a program that the command ran.
#pragma once

#include "common/config/options.h"

Command train_command(void); // made from the learner's
extern const Command eval_command, watch_command, record_command, report_command, data_command,
    predict_command, export_command, check_env_command, presets_command, settings_command,
    keygen_command, bench_command, selftest_command, play_command, sweep_command, compare_command,
    walk_forward_command;

typedef bool CommandBody(const Arguments *arguments, Error *err);
CommandBody command_train, command_eval, command_watch, command_record, command_report,
    command_data, command_predict, command_export, command_check_env, command_presets,
    command_settings, command_keygen, command_bench, command_selftest, command_play, command_sweep,
    command_compare, command_walk_forward;
