id: doa_ntk_sigmf_recorder
label: SigMF Recorder
category: '[DoA NTK]'
flags: [python]

parameters:
-   id: path
    label: Recording
    dtype: file_save
    default: recording
-   id: channels
    label: Channels
    dtype: int
    default: '6'
-   id: array
    label: Array
    dtype: string
    default: ''
-   id: overwrite
    label: Overwrite
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
-   id: sample_rate_hz
    label: Rate if Untagged (Hz)
    dtype: real
    default: '0'
    hide: part
-   id: frequency_hz
    label: Frequency if Untagged (Hz)
    dtype: real
    default: '0'
    hide: part
-   id: interleaved
    label: Streams
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: [One a channel, One vector]
    hide: part

inputs:
-   label: ch
    domain: stream
    dtype: complex
    vlen: ${ channels if interleaved else 1 }
    multiplicity: ${ 1 if interleaved else channels }

asserts:
- ${ len(path) > 0 }
- ${ 2 <= channels <= 32 }

templates:
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.SigmfRecorder(
            path=${path}, channels=${channels}, array=${array},
            overwrite=${overwrite}, sample_rate_hz=${sample_rate_hz}, frequency_hz=${frequency_hz},
            interleaved=${interleaved})

documentation: |-
    Writes every channel to one SigMF recording, with each break and fault, so that a replay gives the same bearings.

    Input:
      ch: one stream for each antenna.

    Array: optional; it is stored in the spatial extension.

file_format: 1
