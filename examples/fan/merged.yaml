- id: venting
  alias: Venting
  triggers:
    - trigger: state
      entity_id: [binary_sensor.damp, binary_sensor.smoke]
      to: "on"
  actions:
    - action: fan.turn_on
      target:
        entity_id: fan.extractor
    - delay: 10
    - action: fan.turn_off
      target:
        entity_id: fan.extractor
  mode: restart
