# The health of a node's input and model. Only OK may be acted on.
# In any other state a result's arrays are empty and its stamp is the node's clock.

uint8 UNKNOWN=0     # Never published: the field was left unset.
uint8 OK=1
uint8 WARMING_UP=2  # Active, and waiting for the first frame.
uint8 NO_INPUT=3    # No frame has arrived for input_timeout.
uint8 BAD_INPUT=4   # Frames arrive, but can't be used.
uint8 NO_VIEW=5     # The picture is dark, covered or blank.
uint8 FROZEN=6      # Identical pixels under fresh stamps, for longer than frozen_after.
uint8 INACTIVE=7    # The node is not in the lifecycle's active state.
uint8 FAULT=8       # The model raised an error.

uint8 state                            # One of the above.
string detail                          # The cause, for people. Empty when OK.
string instance_id                     # New in each process.
uint32 epoch                           # From 0; rises at each reset.
builtin_interfaces/Time published      # By the node's clock.
builtin_interfaces/Duration latency    # From the frame's receipt to publishing; zero without a frame.
builtin_interfaces/Duration valid_for  # How long this holds, counted from the reader's receipt.
bool stamp_substituted                 # The frame's stamp was zero, and has been replaced.
string model                           # name@hash of each bundle in use, joined by "+".
