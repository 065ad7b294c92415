# Published on the first frame of each second of stream time.
# The authority on each instrument's state.

std_msgs/Header header  # The source frame's, when OK.
StreamStatus status
string operation_id     # The node's parameter of that name.
float32 horizon         # Seconds at which times are capped.
float32 history         # Seconds since the operation's first usable frame, pauses included.
float32[] lead_times    # Seconds, one for each entry of p_within.
InstrumentAnticipation[] instruments
string[] tool_names     # Every tool that is recognised.
float32[] tool_presence # 0 to 1: the chance that each is in this frame.
