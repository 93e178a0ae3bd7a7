id: doa_ntk_sigmf_recorder
label: SigMF Recorder
category: '[DoA NTK]/3 Logs, maps and recordings'
flags: [python]

parameters:
-   id: path
    label: Recording
    dtype: file_save
    default: recording
-   id: channels
    label: Channels (0 = auto)
    dtype: int
    default: '0'
    hide: ${ 'none' if channels else 'part' }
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
    hide: ${ 'part' if channels else 'all' }

inputs:
-   label: ch
    domain: stream
    dtype: ${ 'complex' if channels else '' }
    vlen: ${ channels if channels and interleaved else 1 }
    multiplicity: ${ channels if channels and not interleaved else 1 }

asserts:
- ${ len(path) > 0 }
- ${ channels == 0 or 2 <= channels <= 32 }

templates:
# generated templates
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.Placed(self, doa_ntk.blocks.SigmfRecorder, {
            'path': ${path}, 'channels': ${channels}, 'array': ${array}, 'overwrite': ${overwrite},
            'sample_rate_hz': ${sample_rate_hz}, 'frequency_hz': ${frequency_hz}, 'interleaved': ${interleaved}})
    callbacks:
    - |-
        self.${id}.follow({
            'path': ${path}, 'channels': ${channels}, 'array': ${array}, 'overwrite': ${overwrite},
            'sample_rate_hz': ${sample_rate_hz}, 'frequency_hz': ${frequency_hz}, 'interleaved': ${interleaved}})
# end

documentation: |-
    Writes every channel to one SigMF recording, with each break and fault, so that a replay gives the same bearings.

    Input:
      ch: one stream for each antenna.

    Channels: 0 takes the count from the other blocks, and puts all channels on one wire.
    Array: optional; it is stored in the spatial extension.

file_format: 1
