id: doa_ntk_coherent_source
label: Coherent Source
category: '[DoA NTK]/1 Start here'
flags: [python, throttle]

parameters:
-   id: radio
    label: Radio
    dtype: string
    default: 'sim:'
    hide: ${ 'all' if station else 'none' }
-   id: station
    label: Station File
    dtype: file_open
    default: ''
    hide: ${ 'none' if station else 'part' }
-   id: channels
    label: Channels (0 = auto)
    dtype: int
    default: '0'
    hide: ${ 'none' if channels else 'part' }
-   id: array
    label: Simulated Array
    dtype: string
    default: ''
    hide: part
-   id: frequency_hz
    label: Frequency (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if frequency_hz else 'part' }
-   id: sample_rate_hz
    label: Sample Rate (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if sample_rate_hz else 'part' }
-   id: gain_db
    label: Gain (dB)
    dtype: raw
    default: None
    hide: ${ 'part' if gain_db in (None, '') else 'none' }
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
    hide: ${ 'part' if channels else 'all' }

inputs:
-   id: command
    domain: message
    optional: true

outputs:
-   label: ch
    domain: stream
    dtype: ${ 'complex' if channels else '' }
    vlen: ${ channels if channels and interleaved else 1 }
    multiplicity: ${ channels if channels and not interleaved else 1 }
-   id: status
    domain: message
    optional: true

asserts:
- ${ len(radio) > 0 or len(station) > 0 }
- ${ channels == 0 or 2 <= channels <= 32 }
- ${ frequency_hz == 0 or 1e3 <= frequency_hz <= 1e12 }
- ${ sample_rate_hz >= 0 }
- ${ gain_db in (None, '') or -10 <= float(gain_db) <= 73 }

templates:
# generated templates
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.Placed(self, doa_ntk.blocks.CoherentSource, {
            'radio': ${radio}, 'station': ${station}, 'channels': ${channels}, 'array': ${array},
            'frequency_hz': ${frequency_hz}, 'sample_rate_hz': ${sample_rate_hz}, 'gain_db': ${gain_db},
            'pace': ${pace}, 'keep_dc': ${keep_dc}, 'interleaved': ${interleaved}})
    callbacks:
    - |-
        self.${id}.follow({
            'radio': ${radio}, 'station': ${station}, 'channels': ${channels}, 'array': ${array},
            'frequency_hz': ${frequency_hz}, 'sample_rate_hz': ${sample_rate_hz}, 'gain_db': ${gain_db},
            'pace': ${pace}, 'keep_dc': ${keep_dc}, 'interleaved': ${interleaved}})
# end

documentation: |-
    Sample-aligned streams from a coherent radio, one for each antenna.

    Outputs:
      ch: complex samples, tagged with time, rate and frequency at the start and after every break.
      status: optional. The radio's state, drops and tuning. The chain's window gets them with no wire.

    Input:
      command: optional. The keys "freq", "gain", "rate" and "pause" change those.

    Radio, one of:
      sim:?source=60,snr=5&source=120
      pluto://HOST,HOST,HOST?reference=internal
      fmcomms5://HOST?reference=internal
      kraken://HOST or, for Heimdall V2, kraken2://HOST
      uhd://type=b200,serial=A;type=b200,serial=B?reference=code
      soapy://driver=lime,serial=A?reference=code
      the path of a recording
    Station File: gives the radio, and any of the frequency, rate and gain that are not typed here. The other blocks take the calibration, array and heading from it.
    Channels: 0 takes the count from the calibration or the array, and puts all channels on one wire.
    Simulated Array: ula:COUNT:SPACING_M, uca:COUNT:RADIUS_M[:cw] or xy:X,Y:X,Y:... Empty gives the calibration's or, with Channels typed, a line at 0.3 wavelengths.
    Frequency: 0 is the calibration's. A Gain of None or '', or a Sample Rate of 0, is the radio's default. All three follow their variables, and the window has controls for them.
    Streams: one vector keeps the wiring the same for any channel count.
    Real Time: hold a simulator or a recording to the sample rate.
    Keep a Recording's DC: for a signal at the very centre of the band. Otherwise it is removed, as a radio's is.

file_format: 1
