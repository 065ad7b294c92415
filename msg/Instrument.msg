# One tool in view. Pixels are the source image's, and (0, 0) is the centre of the top left one.

uint32 id                 # From 1. That of its InstrumentTip in the same frame.
string tool               # Its class in snake case, such as grasper; empty if unknown.
float32 tool_probability  # 0 to 1: the chance that `tool` is right; 0 if unknown.
float32 x                 # The tip, in pixels from 0 to image_width - 1.
float32 y                 # Pixels, 0 to image_height - 1.

bool has_shaft            # Whether the next four hold. They are 0 without it.
float32 shaft_x           # -1 to 1: a unit vector from the tip towards where the tool enters the view.
float32 shaft_y           # -1 to 1; positive is down.
float32 entry_x           # Where it enters the view, in pixels from 0 to image_width - 1.
float32 entry_y           # Pixels, 0 to image_height - 1.

float32 age               # Seconds of stream time since the id began, from 0.
float32 id_confidence     # 0 to 1. Below 0.5, the id may have changed places with another.
bool measured             # False while the position is only predicted.
