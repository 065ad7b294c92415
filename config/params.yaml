# The defaults, to copy and edit. docs/reference.md explains each.
# `params_file:=` and `surg-assist run --params` both take this file.
/**/tip_node:
  ros__parameters:
    tip_model: ""
    fusion: auto
    threshold_scale: 1.0
    max_tips: 4
    coast_time: 0.2
    device: auto
    threads: 2
    compressed: false
    input_timeout: 1.5
    frozen_after: 5.0
    max_pause: 600.0
    autostart: true

/**/anticipation_node:
  ros__parameters:
    anticipation_model: ""
    recogniser_model: ""
    horizon: 180.0
    lead_times: [10.0, 30.0, 60.0, 120.0]
    operation_id: ""
    state_file: ""
    trigger_max_uncertainty: 0.25
    trigger_expiry: 120.0
    # The bundle has its own values of these for each instrument. Set them for all, or for one.
    # trigger_lead_time: 60.0
    # trigger_open: 0.2
    # trigger_close: 0.1
    # trigger_renew: false
    # trigger_release: 30.0
    # triggers:
    #   scissors: {lead_time: 30.0, open: 0.3, close: 0.15}
    device: auto
    threads: 1
    compressed: false
    input_timeout: 1.5
    frozen_after: 5.0
    max_pause: 600.0
    autostart: true
