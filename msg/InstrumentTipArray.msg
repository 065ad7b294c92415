# The tips in one frame. "No tips" is an empty array with status OK.

std_msgs/Header header  # The source frame's, when OK.
StreamStatus status
uint32 image_width      # Pixels; 0 unless OK.
uint32 image_height     # Likewise.
float32 camera_vx       # The background's motion in the image, in pixels a second.
float32 camera_vy       # Likewise.
InstrumentTip[] tips    # In order of id.
