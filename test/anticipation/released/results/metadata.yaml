rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data:
    surg_assist_format: '1'
  duration:
    nanoseconds: 2000000000
  files:
  - duration:
      nanoseconds: 2000000000
    message_count: 5
    path: results.mcap
    starting_time:
      nanoseconds_since_epoch: 520000000000
  message_count: 5
  relative_file_paths:
  - results.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 520000000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 0
    topic_metadata:
      name: /instrument_tips
      offered_qos_profiles: ''
      serialization_format: cdr
      type: surg_assist/msg/InstrumentTipArray
      type_description_hash: 
        RIHS01_416352d9887cbac03712e5ccdc0d6883075c122e74eca93d356b0a5992987eed
  - message_count: 3
    topic_metadata:
      name: /instrument_anticipation
      offered_qos_profiles: ''
      serialization_format: cdr
      type: surg_assist/msg/InstrumentAnticipationArray
      type_description_hash: 
        RIHS01_cb89c7dc39e292b41aef75ecf5c5eb0fa4fb96bac8f72659a7d5673ff9efce2f
  - message_count: 2
    topic_metadata:
      name: /assistance_trigger
      offered_qos_profiles: ''
      serialization_format: cdr
      type: surg_assist/msg/AssistanceTrigger
      type_description_hash: 
        RIHS01_9bd8ce624958a7a25d10551508d1ed437ad31caa340e2889c7d0498c51de6566
  version: 8
