id: doa_ntk_covariance
label: Covariance
category: '[DoA NTK]/1 Start here'
flags: [python]

parameters:
-   id: channels
    label: Channels (0 = auto)
    dtype: int
    default: '0'
    hide: ${ 'none' if channels else 'part' }
-   id: snapshots
    label: Snapshots
    dtype: int
    default: '1000'
-   id: overlap
    label: Overlap (samples)
    dtype: int
    default: '0'
    hide: ${ 'none' if overlap else 'part' }
-   id: average
    label: Average (frames)
    dtype: int
    default: '1'
    hide: ${ 'part' if average == 1 else 'none' }
-   id: bursts
    label: A Frame a Burst
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: ${ 'none' if bursts else 'part' }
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

outputs:
-   label: cov
    domain: stream
    dtype: ${ 'complex' if channels else '' }
    vlen: ${ channels * channels or 1 }

asserts:
- ${ channels == 0 or 2 <= channels <= 32 }
- ${ 16 <= snapshots <= 1e9 }
- ${ 0 <= overlap < snapshots }
- ${ average >= 1 }
- ${ overlap <= (1024 - average) * (snapshots - overlap) }
- ${ sample_rate_hz >= 0 }
- ${ frequency_hz >= 0 }

templates:
# generated templates
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.Placed(self, doa_ntk.blocks.Covariance, {
            'channels': ${channels}, 'snapshots': ${snapshots}, 'overlap': ${overlap}, 'average': ${average},
            'bursts': ${bursts}, 'sample_rate_hz': ${sample_rate_hz}, 'frequency_hz': ${frequency_hz},
            'interleaved': ${interleaved}})
    callbacks:
    - |-
        self.${id}.follow({
            'channels': ${channels}, 'snapshots': ${snapshots}, 'overlap': ${overlap}, 'average': ${average},
            'bursts': ${bursts}, 'sample_rate_hz': ${sample_rate_hz}, 'frequency_hz': ${frequency_hz},
            'interleaved': ${interleaved}})
# end

documentation: |-
    The sample covariance of each frame: R[i, j] = mean(x_i * conj(x_j)).

    Inputs:
      ch: one complex stream for each antenna. No frame spans a change of rx_freq or rx_rate, or a jump of rx_time.

    Output:
      cov: a row-major vector a frame, tagged with its time, snapshots, frequency, and any clipping or slip between channels.

    Channels: 0 takes the count from the other blocks, and puts all channels on one wire.
    Snapshots: samples in a frame. More give steadier bearings, less often.
    Overlap: samples that a frame shares with the next.
    Average: frames whose samples are pooled in each output.
    A Frame a Burst: each burst makes one frame of its own samples, and silence makes none.
    Rate, Frequency if Untagged: for a source that sends no rx_rate or rx_freq tag. 0 is unknown. Behind a decimating filter, the rate is found for our own sources; for another, set it here.
    Streams: as on the source.

    All but Channels and Streams follow their variables while running.

file_format: 1
