# Where the operation stands, and the one instrument to hold next.
# Published with each InstrumentAnticipationArray, under the same header.

std_msgs/Header header  # The source frame's, when OK.
StreamStatus status     # Unless OK, the phase and next_instrument are empty and the numbers 0.
string operation_id     # The node's parameter of that name.

string phase                      # In snake case; empty if the bundle has no phases.
float32 phase_probability         # 0 to 1: the entry of phase_probabilities for `phase`.
string[] phase_names              # Every phase that the bundle knows.
float32[] phase_probabilities     # 0 to 1, one for each name. They sum to 1.
float32 phase_epistemic_variance  # 0 to 0.25: the model's own doubt, as a mean over the phases.
float32 time_in_phase             # Seconds of stream time since `phase` last changed, from 0.

string next_instrument           # The absent instrument to hold; empty while all are in use.
float32 next_probability         # 0 to 1: the chance of its use within lead_time.
float32 time_as_next             # Seconds of stream time since next_instrument last changed, from 0.
float32 lead_time                # Seconds within which the chances of use are given.
string[] ranking                 # The absent instruments, likeliest first. It changes freely.
float32[] ranking_probabilities  # 0 to 1, one for each: the chance of its use within lead_time.
