# The tip of one tool. For a tool with jaws, the midpoint of their ends.
# Pixels are the source image's, and (0, 0) is the centre of the top left one.

uint32 id                    # From 1. Follows the tip, and is not reused within an epoch.
float32 x                    # Pixels, 0 to image_width - 1.
float32 y                    # Pixels, 0 to image_height - 1.
float32[4] covariance        # Of x and y, row-major, in square pixels.
float32 vx                   # Pixels a second in the image, camera motion included.
float32 vy                   # Likewise.
float32 saliency             # Fused saliency at the last measurement, 0 to 1.
float32 uncertainty          # The ensembles' weighted standard deviation there, 0 to 0.5.
float32 flow_weight          # The flow ensemble's weight there, 0 to 1; the image's is the rest.
bool measured                # False while the position is only predicted.
float32 time_since_measured  # Seconds, 0 to coast_time.
bool has_ray                 # True given a calibrated camera_info of the image's size.
geometry_msgs/Vector3 ray    # Unit vector towards the tip in the optical frame; zero without has_ray.
