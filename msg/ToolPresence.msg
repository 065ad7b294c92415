# Which tools are in use now, from a robot's own tool state, a tray's sensor or another detector.
# The anticipation node reads it when presence_source is topic. Send one a second, or more often.

std_msgs/Header header  # The stamp is when this held. A zero stamp is replaced by the receipt.
string[] tool_names     # In any order. Each of the model's tools once; others are ignored.
float32[] presence      # 0 to 1, one for each name: the chance that the tool is in use.
