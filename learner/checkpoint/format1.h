// Checkpoint format 1, which Rondo 0.1.0 wrote. It stored each network as one flat array, and is
// otherwise the same as format 2.
#pragma once

#include "learner/checkpoint/snapshot.h"

// Splits the flat arrays of a decoded snapshot into named tensors. False if they do not have the
// sizes that its settings and spaces call for.
bool format1_convert(Snapshot *snapshot);
