id: doa_ntk_channel_select
label: Channel Select
category: '[DoA NTK]/2 Channels, and other sources'
flags: [python]

parameters:
-   id: channels
    label: Channels (0 = auto)
    dtype: int
    default: '0'
    hide: ${ 'none' if channels else 'part' }
-   id: offset_hz
    label: Offset (Hz)
    dtype: real
    default: '0'
-   id: width_hz
    label: Width (Hz)
    dtype: real
    default: '0'
-   id: channel
    label: Number
    dtype: int
    default: '0'
    hide: ${ 'none' if channel else 'part' }
-   id: follow_hz
    label: Follow a Tone Within (Hz)
    dtype: real
    default: '0'
    hide: part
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
-   id: command
    domain: message
    optional: true

outputs:
-   label: ch
    domain: stream
    dtype: ${ 'complex' if channels else '' }
    vlen: ${ channels if channels and interleaved else 1 }
    multiplicity: ${ channels if channels and not interleaved else 1 }
-   id: band
    domain: message
    optional: true

asserts:
- ${ channels == 0 or 2 <= channels <= 32 }
- ${ width_hz >= 0 }
- ${ 0 <= channel <= 31 }
- ${ follow_hz >= 0 }

templates:
# generated templates
    imports: import doa_ntk.blocks
    make: |-
        doa_ntk.blocks.Placed(self, doa_ntk.blocks.ChannelSelect, {
            'channels': ${channels}, 'offset_hz': ${offset_hz}, 'width_hz': ${width_hz}, 'channel': ${channel},
            'follow_hz': ${follow_hz}, 'sample_rate_hz': ${sample_rate_hz}, 'frequency_hz': ${frequency_hz},
            'interleaved': ${interleaved}})
    callbacks:
    - |-
        self.${id}.follow({
            'channels': ${channels}, 'offset_hz': ${offset_hz}, 'width_hz': ${width_hz}, 'channel': ${channel},
            'follow_hz': ${follow_hz}, 'sample_rate_hz': ${sample_rate_hz}, 'frequency_hz': ${frequency_hz},
            'interleaved': ${interleaved}})
# end

documentation: |-
    Passes one narrow channel of the band, at a lower rate, with its neighbours and DC removed. For several channels, use one of these before each Covariance and estimator, each with its own Number.

    Inputs:
      ch: one stream for each antenna.
      command: optional. "select_hz" moves the channel, as a click on the DoA Display's band does.

    Outputs:
      ch: for Covariance.
      band: optional. The whole band's spectrum, which the DoA Display gets with no wire.

    Channels: 0 takes the count from the other blocks, and puts all channels on one wire.
    Offset, Width: from the centre of the band; a Width of 0 passes all of it. Both follow their variables while running.
    Follow a Tone Within: keep to the strongest tone this near the Offset. 0 is off.

file_format: 1
