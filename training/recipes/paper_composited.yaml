# The paper's model, scaled down, on composited operations. It shows that the model learns;
# its scores say nothing of accuracy on real video.
model: paper
seed: 0
tool_tables: cholec80/tool_annotations
composite:
  table: m2cai16/boxes.csv
  validation_videos: [74]
  test_videos: [67, 73]
network:
  instruments: [bipolar, scissors, clipper, irrigator, specimen_bag]
  horizon: 180
  width: 64
  height: 64
  channels: [16, 32, 48, 48, 48]
  dense: 128
  lstm: 64
  dropout: 0.05
  samples: 2
epochs: 3
chunks_per_update: 2
class_weight: 0.2
learning_rate: 0.0004
