# A recogniser for your procedure. --data holds train/ and validation/, with NAME.mp4 and
# NAME-tool.txt for each operation. The tools are those of the tables' header.
model: recogniser
seed: 0
network: {width: 224, height: 160}
pretrained: timm/resnet18.a1_in1k
tool_tables: .
tool_free: 200
schedule: {steps: 1200, batch_size: 16, learning_rate: 0.001, weight_decay: 0.05, validate_every: 300}
