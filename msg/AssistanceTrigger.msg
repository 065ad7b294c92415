# A change in one instrument's assistance state. Every PREPARE ends in IN_USE or CANCEL.

# Events
uint8 UNKNOWN=0   # Never published: the field was left unset.
uint8 PREPARE=1   # Its use has become likely.
uint8 IN_USE=2    # It has appeared, announced or not.
uint8 RELEASED=3  # Ends IN_USE.
uint8 CANCEL=4    # Ends a PREPARE that no use followed.

# Reasons
uint8 NONE=0
uint8 FADED=1       # The probability fell.
uint8 EXPIRED=2     # The PREPARE was open too long.
uint8 INPUT_LOST=3  # The status stopped being OK.
uint8 RESET=4       # A new operation, a deactivation or a shutdown.

std_msgs/Header header  # The source frame's, when OK.
StreamStatus status
uint32 trigger_id       # From 1. The same from PREPARE to its end; not reused by a process.
string instrument
uint8 event
uint8 reason

# From the instrument's latest anticipation.
float32 lead_time                 # Seconds.
float32 probability               # 0 to 1: the chance of use within lead_time.
float32 time_to_use               # Seconds, 0 to the horizon.
float32 class_epistemic_variance  # 0 to 0.25.
float32 class_aleatoric_variance  # 0 to 0.25.
