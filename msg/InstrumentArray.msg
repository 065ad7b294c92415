# The tools in one frame. Published with each InstrumentTipArray, under the same header and ids.

std_msgs/Header header    # The source frame's, when OK.
StreamStatus status
uint32 image_width        # Pixels; 0 unless OK.
uint32 image_height       # Likewise.
Instrument[] instruments  # In order of id.
