id: doa_ntk_coherent_source
label: Coherent Source
category: '[DoA NTK]'
flags: [python, throttle]

parameters:
-   id: radio
    label: Radio
    dtype: string
    default: 'sim:'
-   id: channels
    label: Channels
    dtype: int
    default: '6'
-   id: array
    label: Simulated Array
    dtype: string
    default: ''
    hide: part
-   id: frequency_hz
    label: Frequency (Hz)
    dtype: real
    default: 3.5e9
-   id: sample_rate_hz
    label: Sample Rate (Hz)
    dtype: real
    default: 200e3
-   id: pace
    label: Real Time
    dtype: bool
    default: 'True'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part

inputs:
-   id: command
    domain: message
    optional: true

outputs:
-   label: ch
    domain: stream
    dtype: complex
    multiplicity: ${ channels }
-   id: truth
    domain: message
    optional: true

asserts:
- ${ len(radio) > 0 }
- ${ 2 <= channels <= 32 }
- ${ 1e3 <= frequency_hz <= 1e12 }
- ${ sample_rate_hz >= 1 }

templates:
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.CoherentSource(
            radio=${radio}, channels=${channels}, array=${array},
            frequency_hz=${frequency_hz}, sample_rate_hz=${sample_rate_hz}, pace=${pace})
    callbacks:
    - set_frequency_hz(${frequency_hz})

documentation: |-
    Sample-aligned streams from a coherent radio, one for each antenna.

    Outputs:
      ch: complex samples, tagged with time, rate and frequency at the start and after every break.
      truth: where the simulator's sources are, for the DoA Display.

    Input:
      command: from the radio port of a Calibration Recorder or an estimator. A "freq" key retunes.

    Radio: sim: for the full-wave simulator, such as sim:?source=60,snr=5&source=120, or the path of a multi-channel SigMF recording.
    Simulated Array: ula:COUNT:SPACING_M, uca:COUNT:RADIUS_M or xy:X,Y:X,Y:... Empty gives a line at 0.3 wavelengths.
    Frequency, Sample Rate: a recording's own are used where it has them.
    Real Time: hold a simulator or a recording to the sample rate.

file_format: 1
