# The paper's model, scaled down, on composited operations. It shows that the model learns;
# its scores say nothing of accuracy on real video.
model: paper
seed: 0
tool_tables: cholec80/tool_annotations
composite:
  table: m2cai16/boxes.csv
  validation_videos: [74]
  test_videos: [67, 73]
speed_up: 12
network:
  instruments: [bipolar, scissors, clipper, irrigator, specimen_bag]
  horizon: 15
  width: 64
  height: 64
  channels: [16, 32, 32, 32, 12]
  dense: 128
  lstm: 64
  dropout: 0.05
  samples: 2
epochs: 16
class_weight: 1.0
chunk: 32
learning_rate: 0.0003
