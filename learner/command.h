// The learner's command line, which `rondo train` shares.
#pragma once

#include "common/base/options.h"

extern const Command learner_command;
