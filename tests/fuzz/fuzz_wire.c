// All that a peer can send, in either direction.
#include "tests/fuzz/wire_parts.h"

const FuzzPart fuzz_parts[] = {
    {"packets", seed_packets, run_packets},
    {"compressed", seed_compressed, run_compressed},
    {"description", seed_description, run_description},
    {"segment", seed_segment, run_segment},
    {"rounds", seed_rounds, run_rounds},
    {"handshake", seed_handshake, run_handshake},
    {"plan", seed_plan, run_plan},
    {"state", seed_state, run_state},
    {0},
};
