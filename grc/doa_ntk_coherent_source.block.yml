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
    default: '0'
    hide: ${ 'none' if sample_rate_hz else 'part' }
-   id: gain_db
    label: Gain (dB)
    dtype: raw
    default: None
-   id: pace
    label: Real Time
    dtype: bool
    default: 'True'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part
-   id: keep_dc
    label: Keep a Recording's DC
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: interleaved
    label: Streams
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: [One a channel, One vector]
    hide: part

inputs:
-   id: command
    domain: message
    optional: true

outputs:
-   label: ch
    domain: stream
    dtype: complex
    vlen: ${ channels if interleaved else 1 }
    multiplicity: ${ 1 if interleaved else channels }
-   id: status
    domain: message
    optional: true

asserts:
- ${ len(radio) > 0 }
- ${ 2 <= channels <= 32 }
- ${ 1e3 <= frequency_hz <= 1e12 }
- ${ sample_rate_hz >= 0 }
- ${ gain_db is None or -10 <= gain_db <= 73 }

templates:
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.CoherentSource(
            radio=${radio}, channels=${channels}, array=${array},
            frequency_hz=${frequency_hz}, sample_rate_hz=${sample_rate_hz}, pace=${pace},
            gain_db=${gain_db}, interleaved=${interleaved}, keep_dc=${keep_dc})
    callbacks:
    - set_frequency_hz(${frequency_hz})
    - set_gain_db(${gain_db})

documentation: |-
    Sample-aligned streams from a coherent radio, one for each antenna.

    Outputs:
      ch: complex samples, tagged with time, rate and frequency at the start and after every break.
      status: the radio's state and drops, and the simulator's truth, for a window.

    Input:
      command: from the radio port of a Calibration Recorder or an estimator. "freq" and "gain" keys change those.

    Radio, one of:
      sim:?source=60,snr=5&source=120
      pluto://HOST,HOST,HOST?reference=internal
      fmcomms5://HOST?reference=internal
      kraken://HOST or, for Heimdall V2, kraken2://HOST
      uhd://type=b200,serial=A;type=b200,serial=B?reference=code
      soapy://driver=lime,serial=A?reference=code
      the path of a recording
    Simulated Array: ula:COUNT:SPACING_M, uca:COUNT:RADIUS_M[:cw] or xy:X,Y:X,Y:... Empty gives a line at 0.3 wavelengths.
    Frequency, Gain: may change while running. A gain of None, or a Sample Rate of 0, is the radio's default.
    Streams: one vector keeps the wiring the same for any channel count.
    Real Time: hold a simulator or a recording to the sample rate.
    Keep a Recording's DC: for a signal at the very centre of the band. Otherwise it is removed, as a radio's is.

file_format: 1
