"""Both pipelines over a file, with no ROS, and all that such a run writes."""
